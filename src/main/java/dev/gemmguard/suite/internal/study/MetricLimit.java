package dev.gemmguard.suite.internal.study;

import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.apache.commons.statistics.distribution.TDistribution;

/** A limit on one of an algorithm's metrics. */
public record MetricLimit(String metric, Kind kind, double value) {
    /** What is limited. */
    public enum Kind {
        AT_MOST,
        AT_LEAST,
        NEAR_FP64,
        WITHIN_NOISE
    }

    /** The values are by seed. NaN meets no limit. */
    Optional<String> violation(double[] values, double[] fp64) {
        if (kind == Kind.WITHIN_NOISE) {
            return !hasEffect(values, fp64)
                    ? Optional.empty()
                    : Optional.of(metric + " moves by " + Text.sci(mean(values) - mean(fp64))
                            + " from fp64's, where seeds alone move it by " + Text.sci(deviation(fp64)));
        }
        IntPredicate meets = seed -> kind == Kind.AT_MOST
                ? values[seed] <= value
                : kind == Kind.AT_LEAST ? values[seed] >= value : Math.abs(values[seed] - fp64[seed]) <= value;
        int[] failing = IntStream.range(0, values.length).filter(meets.negate()).toArray();
        String wanted = kind == Kind.NEAR_FP64
                ? "within " + Text.digits(value, 4) + " of fp64's"
                : Names.of(kind).replace('-', ' ') + " " + Text.digits(value, 4);
        return Arrays.stream(failing)
                .boxed()
                .findFirst()
                .map(seed -> metric + " must be " + wanted + ", but is not on " + failing.length + " of "
                        + values.length + " seeds: seed " + seed + " gives " + Text.digits(values[seed], 4)
                        + ", and fp64 " + Text.digits(fp64[seed], 4));
    }

    /** An effect must be consistent, by a paired t-test at 5% or by its sheer size, and larger than the spread of the seeds. */
    static boolean hasEffect(double[] values, double[] fp64) {
        double[] differences = IntStream.range(0, values.length)
                .mapToDouble(seed -> values[seed] - fp64[seed])
                .toArray();
        double shift = Math.abs(mean(differences));
        double critical = TDistribution.of(values.length - 1).inverseCumulativeProbability(0.975);
        boolean consistent = shift > critical * deviation(differences) / Math.sqrt(values.length);
        double typicalShift = Math.sqrt(mean(Arrays.stream(differences)
                .map(difference -> difference * difference)
                .toArray()));
        return !Double.isFinite(shift)
                || typicalShift > 10 * deviation(fp64)
                || (consistent && shift > deviation(fp64));
    }

    static double mean(double[] values) {
        return Arrays.stream(values).average().orElse(Double.NaN);
    }

    static double deviation(double[] values) {
        double mean = mean(values);
        return Math.sqrt(Arrays.stream(values)
                        .map(value -> (value - mean) * (value - mean))
                        .sum()
                / (values.length - 1));
    }
}
