package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;

/** Where sums cancel, the limits are wider than the result, and only the fingerprint can tell it from garbage. */
public final class FingerprintResolution {
    /** The relative errors that are tried. Each costs a whole fingerprint, so there are only three. */
    private static final List<Double> LARGEST_FIRST = List.of(0.9, 0.9 / 4, 0.9 / 16);

    private FingerprintResolution() {}

    /** The smallest of those errors that is recognised in this result, with all larger ones. It is infinite if zeros are not. */
    public static double of(Budget budget, Dense result) {
        if (!isRecognised(budget, result, 0)) {
            return Double.POSITIVE_INFINITY;
        }
        return LARGEST_FIRST.stream()
                .takeWhile(error -> isRecognised(budget, result, 1 + error))
                .reduce(Double.POSITIVE_INFINITY, Math::min);
    }

    private static boolean isRecognised(Budget budget, Dense result, double factor) {
        Dense scaled = result.map(result.isWide(), value -> budget.mode.output().round(factor * value));
        return FingerprintReader.read(budget, scaled, /* isOverLimits= */ false)
                .found()
                .isPresent();
    }
}
