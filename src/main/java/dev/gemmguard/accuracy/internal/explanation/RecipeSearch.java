package dev.gemmguard.accuracy.internal.explanation;

import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.precision.internal.Accumulator;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Scaled;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Tries recipes on a few elements, and only those that match them on the whole result. */
final class RecipeSearch {
    private static final List<Integer> PROMOTIONS = List.of(0, 128, 32, 64, 256, 512);
    private static final int MOST_SPLITS = 32;
    private static final int MOST_LINES = 256;
    private static final int FINALISTS = 12;

    private record Candidate(Card card, Recipe mode, int splits) {
        Emulator emulator() {
            return new Emulator(card, mode, splits);
        }
    }

    private final Dense a;
    private final Dense b;
    private final Dense result;
    private final Optional<Recipe> declared;
    private final int[] rows;
    private final int[] columns;
    private final Map<List<?>, Dense> converted = new ConcurrentHashMap<>();

    RecipeSearch(Dense a, Dense b, Dense result, Optional<Recipe> declared) {
        this.a = a;
        this.b = b;
        this.result = result;
        this.declared = declared;
        rows = Spread.indices(result.rows(), MOST_LINES);
        columns = Spread.indices(result.columns(), MOST_LINES);
    }

    Explanation run() {
        Map<Emulator, List<Candidate>> alike = modes().flatMap(
                        mode -> splits().boxed().flatMap(splits -> variants(mode, splits)))
                .collect(Collectors.groupingBy(Candidate::emulator, LinkedHashMap::new, Collectors.toList()));
        List<Candidate> candidates =
                alike.values().stream().map(same -> same.get(0)).toList();
        // An element on which one recipe went wrong is the likeliest to rule out the next.
        List<int[]> witnesses = new ArrayList<>(List.of(new int[] {rows[0], columns[0]}));
        Optional<Candidate> exact = candidates.stream()
                .filter(candidate -> {
                    if (!witnesses.stream()
                            .allMatch(at -> unequal(candidate, new int[] {at[0]}, new int[] {at[1]})
                                    .isEmpty())) {
                        return false;
                    }
                    int first = unequal(candidate, rows, columns).nextSetBit(0);
                    if (first >= 0) {
                        witnesses.add(0, new int[] {rows[first / columns.length], columns[first % columns.length]});
                    }
                    return first < 0;
                })
                .findFirst();
        Candidate best =
                exact.orElseGet(() -> nearest(nearest(nearest(candidates, 2, 8 * FINALISTS), 8, FINALISTS), 64, 1)
                        .get(0));
        int elements = rows.length * columns.length;
        return new Explanation(
                Objects.requireNonNull(alike.get(best.emulator())).stream()
                        .map(Candidate::card)
                        .distinct()
                        .toList(),
                best.emulator().mode(),
                best.splits(),
                elements - (exact.isPresent() ? 0 : unequal(best, rows, columns).cardinality()),
                elements,
                elements < result.size(),
                best.emulator().isConfirmed());
    }

    /** Those with the most equal elements in a square of them, and among equals the smallest differences. */
    private List<Candidate> nearest(List<Candidate> candidates, int side, int count) {
        int[] someRows = Spread.indices(result.rows(), side);
        int[] someColumns = Spread.indices(result.columns(), side);
        Dense wanted = result.selectRows(someRows).selectColumns(someColumns);
        return candidates.parallelStream()
                .map(candidate -> {
                    Dense got = compute(candidate, someRows, someColumns);
                    return Map.entry(
                            candidate,
                            IntStream.range(0, got.size())
                                    .mapToDouble(index -> {
                                        double off = Math.abs(got.at(index) / wanted.at(index) - 1);
                                        return isSame(got.at(index), wanted.at(index))
                                                ? 0
                                                : off < 1 ? 4 + Math.log(off) / 40 : 5;
                                    })
                                    .sum());
                })
                .sorted(Map.Entry.comparingByValue())
                .limit(count)
                .map(Map.Entry::getKey)
                .toList();
    }

    private static boolean isSame(double x, double y) {
        return x == y || (Double.isNaN(x) && Double.isNaN(y));
    }

    private BitSet unequal(Candidate candidate, int[] someRows, int[] someColumns) {
        Dense got = compute(candidate, someRows, someColumns);
        return Spread.where(
                got.size(),
                index -> !isSame(
                        got.at(index),
                        result.get(someRows[index / someColumns.length], someColumns[index % someColumns.length])));
    }

    private Dense compute(Candidate candidate, int[] someRows, int[] someColumns) {
        Emulator emulator = candidate.emulator();
        BiFunction<Boolean, int[], Dense> lines = (ofA, chosen) -> {
            Dense all = converted.computeIfAbsent(
                    List.of(ofA, candidate.mode().input(ofA), candidate.mode().round()),
                    unused -> emulator.converted(ofA ? a : b, ofA));
            return all instanceof Scaled scaled
                    ? scaled.select(ofA, chosen)
                    : ofA ? all.selectRows(chosen) : all.selectColumns(chosen);
        };
        return emulator.product(lines.apply(true, someRows), lines.apply(false, someColumns));
    }

    /** Each count that gives other stretches of k than a smaller one does. */
    private IntStream splits() {
        return IntStream.rangeClosed(1, MOST_SPLITS)
                .filter(count -> count == 1
                        || Emulator.splitLength(a.columns(), count) < Emulator.splitLength(a.columns(), count - 1));
    }

    private Stream<Candidate> variants(Recipe mode, int splits) {
        boolean isFp8 = mode.accumulator().equals(Accumulator.FP8);
        Stream<Optional<FloatFormat>> partials = splits > 1 && mode.output().width() == 16 && !isFp8
                ? Stream.of(Optional.empty(), Optional.of(mode.output()))
                : Stream.of(Optional.empty());
        return partials.flatMap(format -> Stream.concat(
                                Stream.of(mode.promote()), PROMOTIONS.stream().filter(count -> isFp8))
                        .filter(count -> count < Emulator.splitLength(a.columns(), splits) && count < a.columns())
                        .distinct()
                        .map(count -> Recipe.parse(
                                mode.withSums(mode.accumulator(), count, format).toString())))
                .flatMap(variant -> Stream.concat(Stream.of(Card.H100), Stream.of(Card.values()))
                        .distinct()
                        .filter(card -> card.supports(variant)
                                && (!isFp8 || card.unit(variant).isPresent()))
                        .map(card -> new Candidate(card, variant, splits)));
    }

    /** The declared mode, those whose formats the values fit, and the usual ways of rounding float32. */
    private Stream<Recipe> modes() {
        FloatFormat output = Stream.of(
                        FloatFormat.E4M3,
                        FloatFormat.E5M2,
                        FloatFormat.BF16,
                        FloatFormat.FP16,
                        FloatFormat.FP32,
                        FloatFormat.FP64)
                .filter(format -> fits(result, format))
                .findFirst()
                .orElseThrow();
        List<FloatFormat> fp8 = List.of(FloatFormat.E4M3, FloatFormat.E5M2, FloatFormat.E4M3FNUZ, FloatFormat.E5M2FNUZ);
        List<Recipe> narrow = fp8.stream()
                .filter(format -> fits(a, format))
                .flatMap(ofA -> fp8.stream()
                        .filter(format -> fits(b, format))
                        .map(ofB ->
                                Recipe.parse("fp8-" + ofB.toString().replace("fnuz", "") + "+a=" + ofA + "+b=" + ofB)))
                .toList();
        Stream<Recipe> wide = output == FloatFormat.FP64
                ? Stream.of(Presets.FP64)
                : !narrow.isEmpty() && (a instanceof Scaled || b instanceof Scaled)
                        ? Stream.empty()
                        : Stream.of("fp32", "tf32", "tf32+round=away", "tf32+round=zero", "bf16", "fp16")
                                .map(Recipe::parse);
        Stream<Recipe> own = declared.stream()
                .map(mode -> mode.withAlgorithm(Recipe.Algorithm.DIRECT))
                .flatMap(mode -> Stream.of(mode, mode.withSums(mode.accumulator(), 0, mode.partials())));
        return Stream.concat(own, Stream.concat(narrow.stream(), wide).map(mode -> mode.withOutput(output)))
                .distinct();
    }

    private static boolean fits(Dense values, FloatFormat format) {
        return (values instanceof Scaled scaled ? scaled.codes() : values)
                        .find(value -> !isSame(format.round(value), value))
                < 0;
    }
}
