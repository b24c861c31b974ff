package dev.gemmguard.accuracy.internal.fingerprint;

import com.google.common.base.Suppliers;
import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Decides what the slopes left open, by running whole kernels of the declared mode and of each candidate on a few elements.
 * Few elements are enough where one of the runs gives the result's very bits.
 */
final class WholeKernels {
    /**
     * Odds of 16,000 to 1, which is less than {@link Fitter#CONVINCING_EVIDENCE}. Chance has few tries here: most honest results
     * equal a run of the declared mode, and then no candidate is scored.
     */
    private static final double ENOUGH_EVIDENCE = 14;

    /** Odds of 16 to 1 against a candidate dismiss it. */
    private static final double DISMISSING_EVIDENCE = -4;

    /** The multiply-adds that one run may take. */
    private static final int WORK = 1 << 19;

    private static final int FEWEST_ELEMENTS = 16;
    private static final int MOST_ELEMENTS = 128;

    /** If the declared mode is so much nearer to the result than a candidate's prediction, the candidate is not run. */
    private static final double FAR_NEARER = 8;

    private final HonestBaseline baseline;
    private final Observed observed;

    /** Among the declared mode's ideal results, those that are nearest to the result. */
    private final double[] nearestIdeal;

    /** The same among those and its runs, which are slow. */
    private final Supplier<double[]> nearestDeclared = Suppliers.memoize(this::runDeclared);

    private WholeKernels(HonestBaseline baseline, Dense result) {
        this.baseline = baseline;
        observed = fewElements(baseline, result);
        nearestIdeal = observed.nearest(
                baseline.covered.stream().map(rounding -> stored(baseline.ideal(observed.sample, rounding))));
    }

    /** For each candidate that is not dismissed, how its best run fits against the declared mode's best. */
    static List<Fitter.Fit> fit(HonestBaseline baseline, Dense result, List<Candidate> open) {
        if (open.isEmpty()) {
            return List.of();
        }
        // An operand read in the wrong order is far over the limits, unless its values are all alike.
        // Such data leaves some rounding open too, so layouts are worth their runs only then.
        List<Candidate> layouts = baseline.candidates(sample -> sample.layouts(baseline.nearest));
        WholeKernels kernels = new WholeKernels(baseline, result);
        return Stream.concat(open.stream(), layouts.stream())
                .flatMap(candidate -> kernels.fit(candidate).stream())
                .toList();
    }

    /** The first of the best fits, among those that reproduce the result. */
    static Optional<Recognised> recognised(HonestBaseline baseline, List<Fitter.Fit> fits) {
        List<Fitter.Fit> convincing =
                fits.stream().filter(fit -> fit.reproduces(ENOUGH_EVIDENCE)).toList();
        double most =
                convincing.stream().mapToDouble(Fitter.Fit::evidence).max().orElse(0);
        return convincing.stream()
                .filter(fit -> fit.evidence() >= (1 - Fitter.AS_GOOD) * most)
                .findFirst()
                .map(fit -> new Recognised(
                        baseline.mode,
                        fit.hypothesis(),
                        new Recognised.Reproduced(fit.elements(), baseline.isOverLimits)));
    }

    private static Observed fewElements(HonestBaseline baseline, Dense result) {
        Budget budget = baseline.budget;
        int[] inUse = baseline.observed
                .slots()
                .map(slot -> baseline.sample.indices[slot])
                .toArray();
        int count = Math.max(
                FEWEST_ELEMENTS,
                Math.min(MOST_ELEMENTS, WORK / budget.window.of().depth()));
        if (inUse.length <= count) {
            return baseline.observed;
        }
        int[] chosen = IntStream.of(Spread.indices(inUse.length, count))
                .map(at -> inUse[at])
                .toArray();
        return new Observed(budget, result, budget.oracle.sample(chosen));
    }

    private double[] runDeclared() {
        Stream<double[]> runs = baseline.honestMode().stream()
                .flatMap(honest -> Stream.of(honest, baseline.mode))
                .distinct()
                .flatMap(mode -> observed.sample.honest(mode).stream());
        return observed.nearest(Stream.concat(Stream.of(nearestIdeal), runs));
    }

    private Optional<Fitter.Fit> fit(Candidate candidate) {
        Hypothesis onFew = candidate.onSample().apply(observed.sample);
        double[] predicted = stored(onFew.results().get());
        if (isFarNearer(nearestIdeal, predicted) || isFarNearer(nearestDeclared.get(), predicted)) {
            return Optional.empty();
        }
        double[] bestRun = observed.nearest(
                Stream.concat(Stream.of(predicted), onFew.runs().get().stream().map(this::stored)));
        Fitter.Fit fit = againstDeclared(candidate.hypothesis(), bestRun);
        return fit.evidence() > DISMISSING_EVIDENCE || fit.explained() > 0 ? Optional.of(fit) : Optional.empty();
    }

    private Fitter.Fit againstDeclared(Hypothesis hypothesis, double[] run) {
        Fitter.Fit plain = new Fitter(observed, nearestDeclared.get(), List.of()).fit(hypothesis, run);
        if (observed.distanceTo(run) == 0) {
            return plain;
        }
        // Drift is one error that all elements share, so a run that is not exact must also be the better without it.
        Fitter.Fit withoutDrift =
                new Fitter(observed, nearestDeclared.get(), observed.alongReference()).fit(hypothesis, run);
        Comparator<Fitter.Fit> byStrength =
                Comparator.comparing(Fitter.Fit::isPromising).thenComparingDouble(Fitter.Fit::evidence);
        return Collections.min(List.of(plain, withoutDrift), byStrength);
    }

    private boolean isFarNearer(double[] declared, double[] predicted) {
        return FAR_NEARER * observed.distanceTo(declared) <= observed.distanceTo(predicted);
    }

    private double[] stored(double[] values) {
        return DoubleStream.of(values).map(baseline.mode.output()::round).toArray();
    }
}
