package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.budget.Resolution;
import dev.gemmguard.tensor.internal.Dense;

/** Where sums cancel, the limits are wider than the result, and only the fingerprint can tell it from garbage. */
public final class FingerprintResolution {
    private static final double COARSEST = 0.9 * Resolution.NONE;

    private static final double STEP = 4;

    private static final double FINEST = 0x1p-5;

    private FingerprintResolution() {}

    /** The smallest of a few relative errors that is recognised in this result. It is infinite if zeros are not. */
    public static double of(Budget budget, Dense result) {
        double smallest = Double.POSITIVE_INFINITY;
        if (isRecognised(budget, result, 0)) {
            for (double error = COARSEST; error >= FINEST && isRecognised(budget, result, 1 + error); error /= STEP) {
                smallest = error;
            }
        }
        return smallest;
    }

    private static boolean isRecognised(Budget budget, Dense result, double factor) {
        Dense scaled = result.map(result.isWide(), value -> budget.mode.output().round(factor * value));
        return FingerprintReader.of(budget, scaled, false).found.isPresent();
    }
}
