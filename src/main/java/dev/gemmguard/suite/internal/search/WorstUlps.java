package dev.gemmguard.suite.internal.search;

import dev.gemmguard.precision.internal.FloatFormat;

/** The largest error of a function of one number, in last places of its result. */
public record WorstUlps(double ulps, double argument) {
    /** A subnormal result may be flushed to zero, so it has no error in last places. */
    static WorstUlps of(Attempt attempt, int input, FloatFormat format) {
        Attempt.Worst result = attempt.worst().orElseThrow();
        WorstUlps worst = new WorstUlps(0, attempt.inputs().get(input).values().at(0));
        for (int at = 0; at < result.values().size(); at++) {
            double exact = result.reference()[at];
            double ulps =
                    Math.scalb(Math.abs(result.values().at(at) - exact), format.bits() - 1 - format.exponentOf(exact));
            if (Math.abs(exact) >= format.minNormal() && ulps > worst.ulps) {
                worst = new WorstUlps(ulps, attempt.inputs().get(input).values().at(at));
            }
        }
        return worst;
    }
}
