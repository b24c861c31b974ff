package dev.gemmguard.accuracy.internal;

import dev.gemmguard.accuracy.internal.profile.Limit;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.internal.Dense;
import dev.gemmguard.matrix.internal.Unwritten;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Names the arithmetic behind a failure, by recomputing a sample of the bad elements in every candidate. */
final class Diagnosis {
    /** A candidate fits when it leaves less than this share of the error unexplained. */
    private static final double FITS = 0.3;

    /** The explanation, and the mode that it names. */
    record Found(List<String> lines, Optional<PrecisionMode> mode) {
        static Found only(String line) {
            return new Found(List.of(line), Optional.empty());
        }
    }

    private record Candidate(PrecisionMode mode, String how, ToDoubleFunction<Dot> compute) {}

    private record Fit(Candidate candidate, double unexplained) {}

    private final Budget budget;
    private final Dense result;
    private final int[] sample;
    private final List<Dot> dots;

    private Diagnosis(Budget budget, Dense result, int[] sample) {
        this.budget = budget;
        this.result = result;
        this.sample = sample;
        this.dots = Arrays.stream(sample)
                .mapToObj(index -> new Dot(budget.reference, index))
                .toList();
    }

    static Found of(Budget budget, Dense result, BadElements bad) {
        int wanted = Math.max(8, Math.min(48, (1 << 16) / budget.reference.k()));
        int[] sample = Arrays.stream(Spread.among(bad.indices, wanted))
                .filter(index -> !Unwritten.is(result.at(index)) && budget.isLive(index))
                .toArray();
        return sample.length == 0
                ? Found.only("This is no rounding effect.")
                : new Diagnosis(budget, result, sample).explain();
    }

    private Found explain() {
        double largest = Arrays.stream(sample)
                .mapToDouble(index -> error(index) / budget.scale(index))
                .max()
                .orElse(0);
        if (largest <= 5
                && budget.tolerance.limits().keySet().stream()
                        .anyMatch(Set.of(Limit.MAX_ABSOLUTE, Limit.MAX_RELATIVE, Limit.ATOL, Limit.RTOL)::contains)) {
            return Found.only("These errors are usual for " + budget.mode
                    + " on this data: the profile's plain limit asks for more than the mode gives.");
        }
        List<Fit> fits = candidates()
                .map(candidate -> new Fit(candidate, unexplained(candidate)))
                .filter(fit -> fit.unexplained() < FITS)
                .toList();
        if (fits.isEmpty()) {
            return Found.only(bySize());
        }
        double least = fits.stream().mapToDouble(Fit::unexplained).min().orElseThrow();
        // Among equally good fits, the list's order prefers the plainest.
        List<Fit> best = fits.stream()
                .filter(fit -> fit.unexplained() <= Math.max(2 * least, 0.02))
                .toList();
        Candidate named = best.get(0).candidate();
        String twins = best.stream()
                .map(Fit::candidate)
                .filter(other -> other.how().equals(named.how()) && other.mode() != named.mode())
                .map(other -> other.mode().toString())
                .collect(Collectors.joining(" or "));
        String verdict = "It looks like " + named.mode() + named.how() + ": emulating that explains "
                + Text.percent(1 - best.get(0).unexplained()) + " of the error in "
                + Text.count(sample.length, "bad element")
                + (twins.isEmpty() ? "." : " (" + twins + " would give the same on this data).");
        String advice = named.mode() == budget.mode && named.how().contains("truncated")
                ? "Round the inputs to nearest, or set accept-truncation = true in the profile."
                : "If that is intended, declare that mode. If not, look for a flag or default that lowers precision.";
        return new Found(List.of(verdict, advice), Optional.of(named.mode()));
    }

    private Stream<Candidate> candidates() {
        List<Candidate> candidates = new ArrayList<>();
        for (PrecisionMode mode : PrecisionMode.values()) {
            Recipe recipe = Recipe.of(mode);
            if (mode != PrecisionMode.FP64 && mode != PrecisionMode.FP16_ACC16 && mode != PrecisionMode.BF16X9) {
                candidates.add(new Candidate(mode, "", dot -> dot.ideal(recipe, Rounding.NEAREST_EVEN, true, true)));
                candidates.add(new Candidate(
                        mode, " with truncated inputs", dot -> dot.ideal(recipe, Rounding.TRUNCATE, true, true)));
            }
        }
        Recipe floatInputs = new Recipe(FloatFormat.FP32, 1, 53, false, FloatFormat.FP64);
        candidates.add(new Candidate(
                PrecisionMode.FP32,
                " in the inputs alone",
                dot -> dot.ideal(floatInputs, Rounding.NEAREST_EVEN, true, true)));
        for (PrecisionMode mode : List.of(PrecisionMode.TF32, PrecisionMode.BF16)) {
            candidates.add(new Candidate(
                    mode, " in A alone", dot -> dot.ideal(Recipe.of(mode), Rounding.NEAREST_EVEN, true, false)));
            candidates.add(new Candidate(
                    mode, " in B alone", dot -> dot.ideal(Recipe.of(mode), Rounding.NEAREST_EVEN, false, true)));
        }
        for (PrecisionMode mode : List.of(PrecisionMode.FP32, PrecisionMode.FP16_OUT16, PrecisionMode.BF16_OUT16)) {
            candidates.add(new Candidate(
                    mode,
                    " in the output alone",
                    dot -> dot.ideal(Recipe.of(mode), Rounding.NEAREST_EVEN, false, false)));
        }
        for (PrecisionMode mode : PrecisionMode.values()) {
            Arrays.stream(Card.values())
                    .filter(card -> card.unit(mode).isPresent())
                    .forEach(card -> {
                        Gemm emulator = new Emulator(card, mode);
                        candidates.add(new Candidate(mode, " as on an emulated " + card, dot -> dot.on(emulator)));
                    });
        }
        return candidates.stream();
    }

    /** The share of the error that the candidate does not reproduce. An overflow that it shares counts as reproduced. */
    private double unexplained(Candidate candidate) {
        double total = Arrays.stream(sample)
                .mapToDouble(
                        index -> Double.isFinite(result.at(index)) ? Math.pow(error(index) / budget.size(index), 2) : 1)
                .sum();
        double residual = 0;
        for (int slot = 0; slot < sample.length && residual < FITS * FITS * total; slot++) {
            int index = sample[slot];
            double predicted = candidate.compute().applyAsDouble(dots.get(slot));
            if (Double.isFinite(result.at(index))) {
                residual += Math.pow((result.at(index) - predicted) * budget.toUnits / budget.size(index), 2);
            } else if (Double.compare(predicted, result.at(index)) != 0) {
                residual++;
            }
        }
        return Math.sqrt(residual / total);
    }

    /** Errors from adding depend on the order, so they cannot be reproduced; only their size can be compared. */
    private String bySize() {
        for (PrecisionMode mode : List.of(
                PrecisionMode.FP32,
                PrecisionMode.BF16X3,
                PrecisionMode.TF32,
                PrecisionMode.FP16_ACC16,
                PrecisionMode.BF16_OUT16)) {
            Budget other = new Budget(budget.reference, mode, budget.tolerance);
            double rms = Math.sqrt(Arrays.stream(sample)
                    .mapToDouble(index -> Math.pow(error(index) / other.scale(index), 2))
                    .average()
                    .orElse(0));
            if (rms < 3 && rms > 0.05 && sample.length >= 8 && mode != budget.mode) {
                return "No emulated arithmetic reproduces the errors, but they are no larger than those of " + mode
                        + ". Look for narrow partial sums or a narrow accumulator.";
            }
        }
        return "This is no rounding effect: no precision mode reproduces the errors. Check the indexing, the edge tiles and the layout.";
    }

    private double error(int index) {
        return Math.abs(result.at(index) - budget.values[index]) * budget.toUnits;
    }
}
