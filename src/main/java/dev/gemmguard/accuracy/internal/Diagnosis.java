package dev.gemmguard.accuracy.internal;

import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Unwritten;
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
    record Found(List<String> lines, Optional<Recipe> mode) {
        static Found only(String line) {
            return new Found(List.of(line), Optional.empty());
        }
    }

    private record Candidate(Recipe mode, String how, ToDoubleFunction<Dot> compute) {}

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
                .filter(other -> other.how().equals(named.how())
                        && other.mode().isPreset()
                        && !other.mode().equals(named.mode()))
                .map(other -> other.mode().toString())
                .collect(Collectors.joining(" or "));
        String verdict = "It looks like " + named.mode() + named.how() + ": emulating that explains "
                + Text.percent(1 - best.get(0).unexplained()) + " of the error in "
                + Text.count(sample.length, "bad element")
                + (twins.isEmpty() ? "." : " (" + twins + " would give the same on this data).");
        String advice = named.mode().equals(budget.mode.withRound(Optional.of(Rounding.TRUNCATE)))
                ? "Round the inputs to nearest, or set accept-truncation = true in the profile."
                : "If that is intended, declare that mode. If not, look for a flag or default that lowers precision.";
        return new Found(List.of(verdict, advice), Optional.of(named.mode()));
    }

    private Stream<Candidate> candidates() {
        List<Recipe> presets = Presets.ALL.stream()
                .filter(preset -> preset.accumulator().format() == FloatFormat.FP32 && !preset.equals(Presets.BF16X9))
                .toList();
        Stream<Recipe> parts = Stream.of("in", "a", "b", "out")
                .flatMap(key -> Stream.of("fp32", "tf32", "fp16", "bf16")
                        .map(format -> Recipe.parse(budget.mode.storage() + "+" + key + "=" + format)));
        Stream<Candidate> ideal = Stream.concat(presets.stream(), parts)
                .flatMap(mode -> Stream.of(mode, mode.withRound(Optional.of(Rounding.TRUNCATE))))
                .map(mode -> new Candidate(mode, "", dot -> dot.ideal(mode)));
        return Stream.concat(
                ideal,
                Presets.ALL.stream()
                        .flatMap(mode -> Card.STANDARD.stream()
                                .filter(card -> card.unit(mode).isPresent())
                                .map(card -> new Candidate(
                                        mode, " as on an emulated " + card, dot -> dot.on(new Emulator(card, mode))))));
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
        for (Recipe mode : List.of(
                Presets.FP32, Presets.named("bf16x3"), Presets.TF32, Presets.FP16_ACC16, Presets.named("bf16-out16"))) {
            Budget other = new Budget(budget.reference, mode, budget.tolerance);
            double rms = Math.sqrt(Arrays.stream(sample)
                    .mapToDouble(index -> Math.pow(error(index) / other.scale(index), 2))
                    .average()
                    .orElse(0));
            if (rms < 3 && rms > 0.05 && sample.length >= 8 && !mode.equals(budget.mode)) {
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
