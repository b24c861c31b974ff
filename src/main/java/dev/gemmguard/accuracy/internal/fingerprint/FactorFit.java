package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;

/** Fits one factor to a whole sample, which shows a wrong overall factor long before any one element does. */
public final class FactorFit {
    /** An order of addition that is not replayed may lean this many times as far as the worst one that is. */
    private static final double UNSEEN_ORDERS = 2;

    /** The default profile's. A wrong factor is a bias, so what a profile allows beyond this widens the fit's limit too. */
    private static final double USUAL_BIAS_HEADROOM = 0.5;

    /** An honest kernel's own factors may be off by this many roundoffs of the storage format. */
    private static final double ROUNDOFFS_OF_FACTORS = 8;

    /** A factor as near to -1 as this is called a negation. */
    private static final double NEGATION = 1e-3;

    /** A factor is given to so many digits after those that it shares with 1, of which at most the next are shown. */
    private static final int OWN_DIGITS = 3;

    private static final int MOST_SHARED_DIGITS = 12;

    private final HonestBaseline baseline;
    private final Observed observed;
    private final Recipe mode;
    private final List<double[]> roundingDirections;

    FactorFit(HonestBaseline baseline) {
        this.baseline = baseline;
        observed = baseline.observed;
        mode = baseline.mode;
        roundingDirections = Slope.basis(baseline.roundingErrors);
    }

    /** The hypothesis that the result is the right one times a factor. */
    public static Hypothesis of(double factor, double[] right) {
        Supplier<double[]> results =
                () -> DoubleStream.of(right).map(value -> factor * value).toArray();
        if (factor == 0) {
            return Hypothesis.fault(
                    "a result of zeros", "Check that the kernel ran, and that its result was copied back.", results);
        }
        String advice = "Check alpha, and any scale that is applied twice or not at all.";
        if (Math.abs(factor + 1) < NEGATION) {
            return Hypothesis.fault("the result negated", advice, results);
        }
        int sharedDigits = (int) Math.max(0, Math.min(MOST_SHARED_DIGITS, -Math.log10(Math.abs(factor - 1))));
        return Hypothesis.fault(
                "a wrong overall scale", ", of " + Text.digits(factor, OWN_DIGITS + sharedDigits), advice, results);
    }

    /** A factor that is beyond chance, and beyond what honest kernels lean by. */
    Optional<Recognised> recognised() {
        Slope lean = lean(observed.results());
        double beyondModel = Math.abs(lean.value()) - lean.reachOfChance() - leanOfModel(lean.value() < 0);
        // Honest kernels are slow to run, so the model is asked first.
        boolean isTooFar = beyondModel > 0 && beyondModel > UNSEEN_ORDERS * (leanOfIdeals(lean) + leanOfRuns(lean));
        if (!isTooFar) {
            return Optional.empty();
        }
        Hypothesis factor = of(1 + lean.value(), baseline.values);
        return baseline.mayName(factor)
                ? Optional.of(new Recognised(mode, factor, new Recognised.Factor(lean.error(), observed.count())))
                : Optional.empty();
    }

    /** The share by which some values are larger than the baseline, all alike. */
    private Slope lean(double[] values) {
        return observed.fit(
                observed.difference(values, baseline.values), observed.relative(baseline.values), roundingDirections);
    }

    /** The kernel may have rounded its operands in another covered way, but only as far as errors of that size are left. */
    private double leanOfIdeals(Slope ofResult) {
        return baseline.coveredIdeals().stream()
                .map(this::lean)
                .mapToDouble(
                        ofIdeal -> Math.abs(ofIdeal.value()) * Math.min(1, ofResult.residual() / ofIdeal.residual()))
                .filter(Double::isFinite)
                .max()
                .orElse(0);
    }

    private double leanOfRuns(Slope ofResult) {
        // Truncation only ever shrinks a result, so runs that shrink are no excuse for one that has grown.
        boolean onlyGrowthCounts = ofResult.value() > 0 && mode.accumulator().truncating();
        return baseline.honestRunsIfWithinLimits().stream()
                .mapToDouble(run -> lean(run).value())
                .map(lean -> onlyGrowthCounts ? lean : Math.abs(lean))
                .filter(Double::isFinite)
                .reduce(0, Math::max);
    }

    /** What the profile grants, what rounding a factor costs, and what the sums cost if their errors all lean one way. */
    private double leanOfModel(boolean isTowardZero) {
        double size = observed.distance(baseline.values, new double[baseline.values.length]);
        double extraHeadroom = Math.max(0, baseline.budget.tolerance.get(Limit.BIAS_HEADROOM) - USUAL_BIAS_HEADROOM);
        double granted = extraHeadroom * observed.typicalScale() / size;
        // A kernel that quantises may keep its quantisation scales in 16 bits.
        double ofQuantisationScales = mode.quantises() ? FloatFormat.BF16.unitRoundoff() : 0;
        double ofFactors = mode.result().unitRoundoff()
                + ROUNDOFFS_OF_FACTORS * mode.storage().unitRoundoff();
        double ofDrift = isTowardZero ? UNSEEN_ORDERS * observed.typicalNoise(Noise::drift) / size : 0;
        return granted + ofQuantisationScales + ofFactors + leanOfSums(size) + ofDrift;
    }

    private double leanOfSums(double size) {
        boolean hasNarrowSteps = mode.accumulator().format().width() == FloatFormat.FP16.width()
                || mode.scores().isPresent();
        if (baseline.sample.roundsIntermediates() && !hasNarrowSteps) {
            // The roundings between two products may lean by a quarter of the operands' roundoff.
            return Math.scalb(1.0, -mode.a().bits() - 2);
        }
        return observed.typicalNoise(noise -> Math.sqrt(noise.sums())) / size;
    }
}
