package dev.gemmguard.accuracy.internal.verdict;

import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.budget.Metrics;
import dev.gemmguard.accuracy.internal.budget.Replays;
import dev.gemmguard.accuracy.internal.budget.ScaledErrors;
import dev.gemmguard.accuracy.internal.budget.Tally;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;

/**
 * A result's errors against its reference, before any verdict.
 *
 * @param result the elements that the budget's window covers
 * @param tally the plain errors, and the counts of special values
 * @param scaled the errors in multiples of their scales
 */
record MeasuredErrors(Budget budget, Dense result, Tally tally, ScaledErrors scaled) {
    /** So many decimal digits tell any two float32 values apart. */
    static final int FLOAT_DIGITS = 9;

    private static final int DOUBLE_DIGITS = 17;

    static MeasuredErrors of(Oracle oracle, Dense wholeResult, Recipe mode, Tolerance tolerance) {
        Dense result = oracle.window().cut(wholeResult);
        Budget budget = new Budget(oracle, mode, tolerance, result);
        Tally tally = Tally.of(budget, result);
        return new MeasuredErrors(budget, result, tally, ScaledErrors.of(budget, tally));
    }

    /** Honest errors can pile up beyond the model. So before a result fails, its scales widen to what honest replays meet. */
    MeasuredErrors replayedIfOverLimits() {
        return !budget.isExact && scaled.used(budget) > 1
                ? new MeasuredErrors(budget, result, tally, Replays.of(budget, result, tally))
                : this;
    }

    /** Whether an element is wrong in a way that has no size, as an unexpected NaN is. */
    boolean hasBrokenElement() {
        return tally.broken.value > 0;
    }

    /** Each error is relative to the larger of its reference and the root of its terms' squares, so it is small where a sum cancels. */
    double rmsRelative() {
        return Math.sqrt(tally.mean(tally.relativeSquares));
    }

    /** The share of the elements that are rightly NaN or infinite. */
    double notFiniteShare() {
        return (double) (tally.propagated + tally.overflowed) / result.size();
    }

    /** An element's place, its value and what it should have been. */
    String describe(int index) {
        int digits = budget.mode.isWide() ? DOUBLE_DIGITS : FLOAT_DIGITS;
        String expected = budget.oracle.hasSeveralAnswers(index)
                ? budget.oracle.wording().oneWithSeveralAnswers()
                : "not " + Text.digits(budget.values[index], digits);
        return budget.window.place(index) + " is " + Text.digits(result.at(index), digits) + ", " + expected;
    }

    /** The first broken element, or else the one that uses most of its limit. */
    int worst() {
        return hasBrokenElement() ? tally.broken.index : scaled.worst();
    }

    Metrics metrics(double budgetUsed, double resolution) {
        double rmsRelative = rmsRelative();
        int worst = worst();
        return new Metrics(
                tally.live,
                notFiniteShare(),
                tally.absolute.value,
                tally.relative.value,
                Math.sqrt(tally.errorSquares / result.size()) * budget.unit,
                rmsRelative,
                tally.errorSquares == 0 ? 0 : Math.sqrt(tally.errorSquares / tally.referenceSquares),
                tally.maxUlps,
                rmsRelative == 0 ? 0 : tally.mean(tally.signedRelative) / rmsRelative,
                effectiveBits(),
                budget.window.row(worst),
                budget.window.column(worst),
                budgetUsed,
                resolution,
                allowedRmsRelative(),
                Math.sqrt(tally.mean(tally.scaledSquares)),
                budget.window.place(worst));
    }

    private double effectiveBits() {
        if (tally.live == 0 && hasBrokenElement()) {
            return 0;
        }
        return Math.max(0, Math.min(FloatFormat.FP64.bits(), -Math.log(rmsRelative()) / Math.log(2)));
    }

    /** The size that errors of this pattern would have on reaching the RMS limit. */
    private double allowedRmsRelative() {
        return budget.tolerance.has(Limit.RMS_HEADROOM)
                ? rmsRelative() * scaled.rmsLimit(budget) / scaled.rms()
                : Double.NaN;
    }
}
