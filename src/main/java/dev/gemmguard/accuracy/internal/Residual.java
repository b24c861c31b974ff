package dev.gemmguard.accuracy.internal;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Dense;

/** How far rounding moves a value: what it really loses, so that a value which fits the format earns no allowance. */
record Residual(Input input, boolean truncation) {
    /**
     * A finer format can lose more of a value that happens to lie next to one of this format's, so a small loss counts
     * as this share of the unit roundoff, though never as more than {@link #MOST_RAISED} times itself.
     */
    private static final double LEAST_SHARE = 0.25;

    private static final double MOST_RAISED = 256;

    double of(double value) {
        double size = Math.abs(value);
        Rounding rounding = truncation && input.format().bits() < FloatFormat.FP32.bits()
                ? Rounding.TRUNCATE
                : Rounding.NEAREST_EVEN;
        double lost = Math.abs(input.format().round(size, rounding) - size);
        if (lost == 0 || !Double.isFinite(lost)) {
            return 0;
        }
        // A split also leaves out the product of the low terms, which no residual shows.
        return input.terms() > 1
                ? Math.max(
                        Math.abs(input.keep(size, rounding) - size),
                        ErrorModel.ROUNDING * ErrorModel.roundoff(input, truncation) * size)
                : Math.max(lost, Math.min(LEAST_SHARE * input.format().unitRoundoff() * size, MOST_RAISED * lost));
    }

    double[] replace(double[] values) {
        for (int j = 0; j < values.length; j++) {
            values[j] = of(values[j]);
        }
        return values;
    }

    boolean changes(Dense operand) {
        return !input.format().holds(operand.isWide() ? FloatFormat.FP64 : FloatFormat.FP32)
                && operand.find(value -> of(value) > 0) >= 0;
    }
}
