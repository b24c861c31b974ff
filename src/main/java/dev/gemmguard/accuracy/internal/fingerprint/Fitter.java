package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.internal.RowSums;
import java.util.List;

/** Scores hypotheses on a sample, against a baseline that they are to improve on. Evidence is the binary logarithm of odds. */
public final class Fitter {
    /** Chance gives this much evidence once in a million. */
    public static final double CONVINCING_EVIDENCE = 20;

    /** Fits within 2% of the best are as good as it. */
    static final double AS_GOOD = 0.02;

    /** A cause needs two elements or more: any hypothesis can match one by chance. */
    private static final int FEWEST_ELEMENTS = 2;

    /**
     * How well a prediction fits.
     *
     * @param explained the share of the squared error that it accounts for; negative where it adds to it
     * @param evidence how strongly the sample speaks for it, against the baseline
     * @param elements how many have errors of their own
     */
    public record Fit(Hypothesis hypothesis, double explained, double evidence, int elements) {
        public boolean reproduces(double leastEvidence) {
            return isPromising() && evidence >= leastEvidence && elements >= FEWEST_ELEMENTS;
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

    /** Scores how much of the whole error a hypothesis explains. */
    public static Fitter againstReference(Observed observed) {
        return new Fitter(observed, observed.references(), List.of());
    }

    public Fit fit(Hypothesis hypothesis) {
        return fit(hypothesis, hypothesis.results().get());
    }

    /** A NaN or an infinity counts as an error of the element's own size, unless the prediction has it too. */
    public Fit fit(Hypothesis hypothesis, double[] predicted) {
        double[] before = observed.misses(baseline, ignored);
        double[] after = observed.misses(predicted, ignored);
        double[] resolutions = observed.resolutions();
        // Each halving of an element's miss doubles the odds, down to what its format can show.
        double evidence = 0;
        for (int at = 0; at < before.length; at++) {
            evidence += Math.log((before[at] + resolutions[at]) / (after[at] + resolutions[at])) / Math.log(2);
        }
        double explained = 1 - RowSums.dot(after, after) / RowSums.dot(before, before);
        // Repeated results add no evidence, and each ignored direction uses up one element.
        int elements = observed.distinctResults();
        double independentShare = Math.min(1, (elements - ignored.size()) / (double) before.length);
        return new Fit(hypothesis, explained, evidence * independentShare, elements);
    }
}
