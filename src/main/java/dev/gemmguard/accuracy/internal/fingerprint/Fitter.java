package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.internal.RowSums;
import java.util.List;

/** Scores hypotheses on a sample, against a baseline that they are to improve on. */
public final class Fitter {
    /** Chance gives this much evidence once in a million. */
    public static final double CONVINCING_BITS = 20;

    /** One element fits too many stories, however exactly. */
    private static final int FEWEST_ELEMENTS = 2;

    /**
     * How well a prediction fits.
     *
     * @param explained the share of the squared error that it accounts for; negative where it adds to it
     * @param bits the evidence for it over the baseline; negative where that is against it
     * @param elements how many have errors of their own
     */
    public record Fit(Hypothesis hypothesis, double explained, double bits, int elements) {
        public boolean reproduces(double leastBits) {
            return isPromising() && bits >= leastBits && elements >= FEWEST_ELEMENTS;
        }

        /** Whether it could still reproduce the result, given more elements. */
        public boolean isPromising() {
            return explained >= hypothesis.leastShare();
        }
    }

    private final Observed observed;
    private final double[] baseline;
    private final List<double[]> ignored;

    /** Errors count only as far as they do not lie along the ignored directions, which are orthonormal. */
    public Fitter(Observed observed, double[] baseline, List<double[]> ignored) {
        this.observed = observed;
        this.baseline = baseline;
        this.ignored = ignored;
    }

    public Fit fit(Hypothesis hypothesis) {
        return fit(hypothesis, hypothesis.results().get());
    }

    /** A NaN or an infinity counts as an error of the element's own size, unless the prediction has it too. */
    public Fit fit(Hypothesis hypothesis, double[] predicted) {
        double[] before = observed.misses(baseline, ignored);
        double[] after = observed.misses(predicted, ignored);
        double[] resolutions = observed.resolutions();
        double bits = 0;
        for (int at = 0; at < before.length; at++) {
            bits += Math.log((before[at] + resolutions[at]) / (after[at] + resolutions[at])) / Math.log(2);
        }
        return new Fit(
                hypothesis,
                1 - RowSums.dot(after, after) / RowSums.dot(before, before),
                bits * Math.min(1, (observed.distinctResults() - ignored.size()) / (double) before.length),
                observed.distinctResults());
    }
}
