package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.tensor.internal.Dense;

/** The slopes of a curved function, raised where an argument's errors are large enough to reach a steeper place. */
final class Secants {
    /** In deviations. A smooth function is nearly straight over its typical error, and a kink counts wherever any error can reach it. */
    private static final double SMOOTH_REACH = 3;

    /** Below this share of the argument, or of 1, an error meets no curvature that matters. */
    private static final double NEGLIGIBLE = 0x1p-8;

    /** A divisor that is within this many deviations of zero may be zero. */
    private static final double NEAR_ZERO = 4;

    private Secants() {}

    static double[] of(Step step, Fn function, int arg, Drawn from) {
        double[] slopes = step.slopes(function, arg);
        double[] deviations = step.spread(arg, Dense.wrap(1, from.values().size(), from.deviations()));
        double[] x = step.spread(arg);
        double[] other = step.spread(step.args.size() - 1 - arg);
        double[] y = step.result.asDoubles();
        boolean hasKink = function.kind == Fn.Kind.EXACT;
        for (int at = 0; at < slopes.length; at++) {
            double deviation = deviations[at];
            if (deviation == 0) {
                slopes[at] = 0;
            } else if (function == Fn.DIVIDE && Math.abs(x[at]) < NEAR_ZERO * deviation) {
                slopes[at] = Double.NaN;
            } else if (hasKink ? slopes[at] == 0 : deviation > NEGLIGIBLE * Math.min(1, Math.abs(x[at]))) {
                double slope = Double.isFinite(slopes[at]) ? slopes[at] : 0;
                for (int side = -1; side <= 1; side += 2) {
                    double move = side * deviation * (hasKink ? Jumps.REACH : SMOOTH_REACH);
                    double secant = ((arg == 0
                                            ? function.apply(x[at] + move, other[at])
                                            : function.apply(other[at], x[at] + move))
                                    - y[at])
                            / move;
                    slope = Math.abs(secant) > Math.abs(slope) ? secant : slope;
                }
                slopes[at] = slope;
            }
        }
        return slopes;
    }
}
