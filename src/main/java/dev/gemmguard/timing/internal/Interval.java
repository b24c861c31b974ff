package dev.gemmguard.timing.internal;

import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.timing.Verdict;
import java.util.function.DoubleFunction;
import java.util.stream.DoubleStream;
import org.apache.commons.statistics.distribution.BinomialDistribution;

/** A median with a confidence interval. */
public record Interval(double low, double middle, double high) {
    /** From order statistics, so it assumes nothing about the distribution, and outliers cannot move it. */
    static Interval ofMedian(double[] samples, double alpha) {
        double[] sorted = DoubleStream.of(samples).sorted().toArray();
        int outside = BinomialDistribution.of(sorted.length, 0.5).inverseCumulativeProbability(alpha / 2) - 1;
        double median = quantile(sorted, 0.5);
        return outside < 0
                ? new Interval(0, median, Double.POSITIVE_INFINITY)
                : new Interval(sorted[outside], median, sorted[sorted.length - 1 - outside]);
    }

    static double quantile(double[] samples, double share) {
        double[] sorted = DoubleStream.of(samples).sorted().toArray();
        double rank = share * (sorted.length - 1);
        return sorted[(int) rank] + (rank % 1) * (sorted[(int) Math.ceil(rank)] - sorted[(int) rank]);
    }

    public Interval inverse() {
        return new Interval(1 / high, 1 / middle, 1 / low);
    }

    public Verdict verdict(double band) {
        if (low > 1 + band) {
            return Verdict.FASTER;
        }
        if (high < 1 / (1 + band)) {
            return Verdict.SLOWER;
        }
        return low >= 1 / (1 + band) && high <= 1 + band ? Verdict.SAME : Verdict.INCONCLUSIVE;
    }

    /** Passed if wholly at or below the limit, failed if wholly above, and otherwise undecided. */
    public Outcome atMost(double limit) {
        return high <= limit ? Outcome.PASSED : low > limit ? Outcome.FAILED : Outcome.UNDECIDED;
    }

    /** Whether the ends lie within this factor of each other. */
    public boolean isTighterThan(double factor) {
        return high <= low * factor;
    }

    public String describe(DoubleFunction<String> format) {
        return format.apply(middle)
                + (Double.isFinite(high) && low > 0
                        ? " (" + format.apply(low) + " to " + format.apply(high) + ")"
                        : " (too few samples for an interval)");
    }
}
