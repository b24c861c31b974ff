package dev.gemmguard.accuracy.internal.budget;

import dev.gemmguard.config.internal.Limit;
import java.util.BitSet;

/**
 * A result's errors in multiples of their scales, and the limits on them that depend on the data.
 *
 * @param explainedBias the mean signed error that honest arithmetic of the mode accounts for
 * @param independent how many elements have errors of their own, and not repeats of another's
 * @param widening the factor by which replays raised the typical scale
 * @param excused elements over the unwidened limit that a replay cleared
 */
public record ScaledErrors(
        double largest,
        int worst,
        double rms,
        double bias,
        double explainedBias,
        double independent,
        double widening,
        BitSet excused) {

    /** Errors are shared along rows and columns, so a mean settles only as fast as that of one side of a square result. */
    private static final double BIAS_NOISE = 4;

    public static ScaledErrors of(Budget budget, Tally tally) {
        return new ScaledErrors(
                tally.scaled.value,
                tally.scaled.index,
                Math.sqrt(tally.mean(tally.scaledSquares)),
                tally.mean(tally.signedScaled),
                tally.mean(tally.systematicShare),
                Math.min((double) tally.live, budget.model.independent()),
                1,
                new BitSet());
    }

    public double biasLimit(Budget budget) {
        return budget.tolerance.get(Limit.BIAS_HEADROOM)
                + 2 * explainedBias
                + BIAS_NOISE / Math.sqrt(Math.sqrt(Math.max(1, independent)));
    }

    public double rmsLimit(Budget budget) {
        return budget.tolerance.rmsLimit(Math.round(independent));
    }

    public double used(Budget budget) {
        return Math.max(
                share(largest, budget.maxLimit),
                Math.max(share(rms, rmsLimit(budget)), share(Math.abs(bias), biasLimit(budget))));
    }

    public static double share(double value, double limit) {
        return Double.isInfinite(limit) ? 0 : value / limit;
    }
}
