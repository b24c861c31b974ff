package dev.gemmguard.probe.internal;

import com.google.common.base.Suppliers;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.precision.internal.SchemeSearch;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Lines;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Explains a probe's results by operands that the kernel quantised, where no plain rounding does. */
final class QuantisedOperands {
    private static final List<ProbeCall> CALLS = List.of(ProbeCall.BITS_A, ProbeCall.BITS_B, ProbeCall.PRODUCT);
    private static final int LINES = 12;

    /** Room for the roundings of float32 scales. */
    private static final double SLACK = 0x1p-20;

    /** Some results of one call. Each is a single product, so only one position of its row and its column counts. */
    private static final class Sampled {
        final int[] rows;
        final int[] columns;
        final Dense results;
        final Supplier<List<Lines>> operands;
        final Supplier<List<int[]>> terms = Suppliers.memoize(this::positionsOfTerms);
        final Map<List<?>, List<double[]>> kept = new HashMap<>();

        Sampled(Trial trial, Dense result) {
            rows = spread(result.rows());
            columns = spread(result.columns());
            results = result.selectRows(rows).selectColumns(columns);
            operands =
                    Suppliers.memoize(() -> List.of(new Lines(trial.a(false), true), new Lines(trial.b(false), false)));
        }

        private List<int[]> positionsOfTerms() {
            List<double[]> a = lines(true, Input.EXACT, Rounding.NEAREST_EVEN);
            List<double[]> b = lines(false, Input.EXACT, Rounding.NEAREST_EVEN);
            return a.stream()
                    .flatMap(x -> b.stream()
                            .map(y -> IntStream.range(0, x.length)
                                    .filter(p -> x[p] != 0 && y[p] != 0)
                                    .toArray()))
                    .toList();
        }

        List<double[]> lines(boolean ofA, Input input, Rounding rounding) {
            if (kept.size() > 8) {
                kept.clear();
            }
            Lines lines = operands.get().get(ofA ? 0 : 1);
            return kept.computeIfAbsent(
                    List.of(ofA, input, rounding),
                    unused -> IntStream.of(ofA ? rows : columns)
                            .mapToObj(line -> lines.keep(line, lines.get(line), input, rounding))
                            .toList());
        }

        /** For each result, how far it is from a recipe's, beyond what its output may round. */
        DoubleStream misfits(Recipe recipe) {
            List<double[]> a = lines(true, recipe.a(), recipe.rounding());
            List<double[]> b = lines(false, recipe.b(), recipe.rounding());
            return IntStream.range(0, results.size()).mapToDouble(index -> {
                double[] x = a.get(index / columns.length);
                double[] y = b.get(index % columns.length);
                double sum = 0;
                for (int p : terms.get().get(index)) {
                    sum += x[p] * y[p];
                }
                double off = Math.abs(results.at(index) - sum) / Math.max(Math.abs(sum), 0x1p-10);
                return Double.isNaN(off)
                        ? 1
                        : Math.min(1, Math.max(0, off - SLACK - recipe.output().unitRoundoff()));
            });
        }
    }

    private final List<Sampled> sampled = new ArrayList<>();

    /** Lines of very different sizes, which show whether they share a scale. */
    private final List<Sampled> extremes = new ArrayList<>();

    /** Keeps what it needs of a call's result. */
    void record(Trial trial, Dense result) {
        if (CALLS.contains(trial.call) || trial.call.variesByLineOnly()) {
            (trial.call.variesByLineOnly() ? extremes : sampled).add(new Sampled(trial, result));
        }
    }

    private static int[] spread(int size) {
        int count = Math.min(size, LINES);
        return IntStream.range(0, count)
                .map(slot -> (int) ((long) slot * (size - 1) / Math.max(1, count - 1)))
                .toArray();
    }

    private double misfit(Recipe recipe) {
        return sampled.stream()
                .flatMapToDouble(each -> each.misfits(recipe))
                .map(Math::sqrt)
                .sum();
    }

    /** A value on a tie may go either way, so a few results may differ. */
    private boolean explains(Recipe recipe) {
        return Stream.of(Rounding.NEAREST_EVEN, Rounding.NEAREST_AWAY)
                .anyMatch(ties -> sampled.stream()
                        .allMatch(each -> 16
                                        * each.misfits(recipe.withRound(Optional.of(ties)))
                                                .filter(off -> off > 0)
                                                .count()
                                <= each.results.size()));
    }

    /** The verdict, if it was for want of a quantised format that the answers had no explanation. */
    Measured refine(Measured plain) {
        if (plain.floor().isPresent()) {
            return plain;
        }
        return Stream.of(FloatFormat.FP32, FloatFormat.BF16, FloatFormat.FP16)
                .filter(format -> format == FloatFormat.FP32
                        || sampled.stream()
                                .allMatch(each -> each.results.find(value -> format.round(value) != value) < 0))
                .flatMap(format -> search(Presets.FP32.withOutput(format)).stream())
                .findFirst()
                .orElse(plain);
    }

    private long misfitsOfExtremes(Recipe recipe) {
        return extremes.stream()
                .flatMapToDouble(each -> each.misfits(recipe))
                .filter(off -> off > 0.25)
                .count();
    }

    /** The recipes that differ in one operand, and explain as much. */
    private List<Recipe> twins(Recipe from, Recipe found, boolean ofA) {
        Map<Long, List<Recipe>> byMisfits = Stream.concat(
                        Stream.of(found),
                        SchemeSearch.neighbours(from, found, ofA).filter(this::explains))
                .collect(Collectors.groupingBy(this::misfitsOfExtremes));
        return Objects.requireNonNull(byMisfits.get(Collections.min(byMisfits.keySet())));
    }

    private Optional<Measured> search(Recipe from) {
        if (explains(from)) {
            return Optional.empty();
        }
        Recipe first = SchemeSearch.best(from, this::misfit);
        if (!first.quantises() || !explains(first)) {
            return Optional.empty();
        }
        Recipe best = twins(from, twins(from, first, true).get(0), false).get(0);
        List<Recipe> twins = Stream.of(true, false)
                .flatMap(ofA -> twins(from, best, ofA).stream())
                .toList();
        Recipe named = best.simplest();
        List<String> others = twins.stream()
                .map(Recipe::simplest)
                .filter(twin -> !twin.equals(named))
                .map(Recipe::toString)
                .distinct()
                .limit(4)
                .toList();
        return Optional.of(Measured.quantising(
                named,
                twins,
                Stream.concat(
                                Stream.of("the sums and the output of a kernel that quantises are left to its budget"),
                                Stream.of("this shape cannot tell it from " + String.join(" or ", others))
                                        .filter(unused -> !others.isEmpty()))
                        .toList()));
    }
}
