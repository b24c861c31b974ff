package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import java.util.List;
import java.util.Optional;

/**
 * A candidate that the fit of its slope did not rule out.
 *
 * @param isFollowed whether the errors follow its prediction; if not, the candidate is left open
 */
record SlopeFit(Candidate candidate, Slope slope, boolean isFollowed) {
    /** A prediction may be this much further from the result than the baseline is, by the noise of the sums. */
    private static final double NO_FURTHER = 1.1;

    /** A prediction that is this many times nearer or further than the baseline is clearly so. */
    private static final double CLEARLY = 2;

    /** A kernel that quantises may keep its quantisation scales in float16, which moves a result by less than this. */
    private static final double ROUNDED_QUANTISATION_SCALES = 0x1p-10;

    /** Where a slope alone proves little, the fit may leave only this share of the errors. */
    private static final double MOST_UNEXPLAINED = 0.25;

    private static final int NARROW_WIDTH = 16;

    /** Leaves out those that are ruled out. */
    static List<SlopeFit> ofEach(HonestBaseline baseline, List<Candidate> candidates) {
        return candidates.stream()
                .flatMap(candidate -> of(baseline, candidate).stream())
                .toList();
    }

    /** Empty if the candidate is ruled out, or predicts nothing that an honest kernel would not give. */
    static Optional<SlopeFit> of(HonestBaseline baseline, Candidate candidate) {
        Observed observed = baseline.observed;
        Hypothesis hypothesis = candidate.hypothesis();
        double[] predicted = candidate.predicted();
        double missOfCandidate = observed.distanceTo(predicted);
        double missOfBaseline = baseline.leftover();
        // The slope ignores what lies along the reference, so the prediction must also be near the result as it stands.
        if (missOfCandidate > NO_FURTHER * missOfBaseline + baseline.reachOfSums()
                || looksHonest(baseline, hypothesis, predicted)) {
            return Optional.empty();
        }

        double[] change = observed.difference(predicted, baseline.values);
        Slope slope = observed.fit(baseline.errors, change, baseline.honestDirections);
        boolean isOne = hypothesis.isRough() ? slope.isRoughlyOne() : slope.isOne();
        if (isOne && (slopeSuffices(baseline, hypothesis) || explainsNearlyAll(baseline, slope))) {
            return Optional.of(new SlopeFit(candidate, slope, true));
        }

        boolean isClearlyNearer = missOfCandidate < missOfBaseline / CLEARLY;
        boolean isClearlyFurther =
                missOfCandidate > CLEARLY * missOfBaseline && missOfCandidate > baseline.usualOfSums();
        boolean isRuledOut = !isClearlyNearer && (slope.rulesOutOne() || isClearlyFurther);
        return isRuledOut ? Optional.empty() : Optional.of(new SlopeFit(candidate, slope, false));
    }

    private static boolean looksHonest(HonestBaseline baseline, Hypothesis hypothesis, double[] predicted) {
        if (baseline.isSame(predicted, baseline.values)) {
            return true;
        }
        return baseline.mode.quantises()
                && !hypothesis.isArithmetic()
                && baseline.observed.distance(predicted, baseline.values) < ROUNDED_QUANTISATION_SCALES;
    }

    /** Whether honest errors are unlikely to have a slope of 1 by chance. */
    private static boolean slopeSuffices(HonestBaseline baseline, Hypothesis hypothesis) {
        if (baseline.sample.hasFewCauses(baseline.mode)) {
            return false;
        }
        if (hypothesis.isArithmetic()) {
            return true;
        }
        // Sums lose small terms of their own accord, as a fault may, so a fault must usually explain nearly all.
        // It cannot where values between two products are rounded too. There its slope suffices, if the sums are wide.
        return baseline.sample.roundsIntermediates()
                && baseline.mode.accumulator().format().width() > NARROW_WIDTH;
    }

    private static boolean explainsNearlyAll(HonestBaseline baseline, Slope slope) {
        return slope.residual() < MOST_UNEXPLAINED * baseline.lengthBeyondHonest(baseline.errors);
    }

    SlopeFit leftOpen() {
        return new SlopeFit(candidate, slope, false);
    }
}
