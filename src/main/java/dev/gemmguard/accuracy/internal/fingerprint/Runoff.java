package dev.gemmguard.accuracy.internal.fingerprint;

import com.google.common.base.Suppliers;
import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Decides what a fit of slopes left open, on a few elements, by running whole kernels of the declared mode and of each suspect.
 * Few elements are enough where one of them gives the result's very bits.
 */
final class Runoff {
    /** Less than elsewhere, because most honest results are a declared run's very bits, and never reach a suspect at all. */
    static final double WINNING_BITS = 14;

    /** The multiply-adds that one run may take. */
    private static final int WORK = 1 << 19;

    private static final int FEWEST = 16;
    private static final int MOST = 128;

    /** Odds of 16 to 1 against a suspect dismiss it. */
    private static final double DISMISSED_BITS = -4;

    /** A declared run that is so much nearer than a suspect's prediction leaves nothing for the suspect's runs to explain. */
    private static final double FAR_NEARER = 8;

    private final Observed observed;
    private final Recipe mode;
    private final double[] nearestIdeal;
    private final Supplier<double[]> nearestRun;

    /** The ideals are those that the mode covers. Where the result has already failed, no honest run can be its rival. */
    Runoff(
            Budget budget,
            Dense result,
            Observed grid,
            List<Function<Sample, double[]>> ideals,
            Optional<Recipe> honest) {
        int[] live = grid.slots().map(slot -> grid.sample.indices[slot]).toArray();
        int count = Math.max(FEWEST, Math.min(MOST, WORK / budget.window.of().depth()));
        observed = live.length <= count
                ? grid
                : new Observed(
                        budget,
                        result,
                        budget.oracle.sample(IntStream.of(Spread.indices(live.length, count))
                                .map(at -> live[at])
                                .toArray()));
        mode = budget.mode;
        nearestIdeal = observed.nearest(ideals.stream().map(ideal -> stored(ideal.apply(observed.sample))));
        nearestRun = Suppliers.memoize(() -> observed.nearest(Stream.concat(
                Stream.of(nearestIdeal),
                honest.stream()
                        .flatMap(recipe -> Stream.of(recipe, mode))
                        .distinct()
                        .flatMap(recipe -> observed.sample.honest(recipe).stream()))));
    }

    private double[] stored(double[] values) {
        return DoubleStream.of(values).map(mode.output()::round).toArray();
    }

    /** The suspect's best run against the declared mode's; empty if that dismisses it. */
    Optional<Fitter.Fit> of(Function<Sample, Hypothesis> suspect) {
        Hypothesis hypothesis = suspect.apply(observed.sample);
        double[] predicted = stored(hypothesis.results().get());
        if (isFarNearer(nearestIdeal, predicted) || isFarNearer(nearestRun.get(), predicted)) {
            return Optional.empty();
        }
        double[] best = observed.nearest(Stream.concat(
                Stream.of(predicted), hypothesis.runs().get().stream().map(this::stored)));
        // Drift is one error that all elements share, so a suspect must also be the better without it.
        boolean isExact = observed.distance(observed.results(), best) == 0;
        return Stream.of(List.<double[]>of(), observed.alongReference())
                .limit(isExact ? 1 : 2)
                .map(ignored -> new Fitter(observed, nearestRun.get(), ignored).fit(hypothesis, best))
                .min(Comparator.<Fitter.Fit, Boolean>comparing(Fitter.Fit::isPromising)
                        .thenComparingDouble(Fitter.Fit::bits))
                .filter(fit -> fit.bits() > DISMISSED_BITS || fit.explained() > 0);
    }

    private boolean isFarNearer(double[] declared, double[] suspect) {
        return FAR_NEARER * observed.distance(observed.results(), declared)
                <= observed.distance(observed.results(), suspect);
    }
}
