package dev.gemmguard.accuracy.internal.attention;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;

/**
 * A plain kernel's softmax and weighted sum, with each sum added in one chain.
 *
 * @param operands the mode that rounds the weights
 * @param sums the format of the chains
 * @param chainsDivisor whether the divisor is such a chain too, or exact
 * @param roundsBeforeDividing whether the weights are rounded while the largest is 1, or once they add up to 1
 */
record ChainedSoftmax(Recipe operands, FloatFormat sums, boolean chainsDivisor, boolean roundsBeforeDividing)
        implements Weighing {
    /** The forms that honest kernels take. */
    static List<ChainedSoftmax> all(Recipe operands, FloatFormat sums) {
        // A narrow chain loses small terms, and the same loss in the divisor hides that. So an exact divisor is tried
        // too.
        List<Boolean> divisors = sums.bits() < FloatFormat.FP32.bits() ? List.of(true, false) : List.of(true);
        List<ChainedSoftmax> all = new ArrayList<>();
        for (boolean chainsDivisor : divisors) {
            all.add(new ChainedSoftmax(operands, sums, chainsDivisor, true));
            // No FP8 kernel rounds its weights after dividing, because most would be lost.
            if (operands.a().format().width() > 8) {
                all.add(new ChainedSoftmax(operands, sums, chainsDivisor, false));
            }
        }
        return all;
    }

    @Override
    public ToDoubleFunction<double[]> weigh(double[] scores) {
        double[] weights = OnlineSoftmax.weights(scores);
        double largest =
                Math.max(Double.MIN_NORMAL, DoubleStream.of(weights).max().orElse(0));
        double divisor = chainsDivisor ? largest * chain(weights.length, key -> weights[key] / largest) : 1;
        double unit = roundsBeforeDividing ? largest : divisor;
        Arrays.setAll(
                weights,
                key -> divisor == 0 ? 0 : operands.a().keep(weights[key] / unit, operands.rounding()) * unit / divisor);
        return values -> chain(values.length, key -> values[key] * weights[key]);
    }

    private double chain(int count, IntToDoubleFunction term) {
        double sum = 0;
        for (int key = 0; key < count; key++) {
            sum = sums.round(sum + term.applyAsDouble(key));
        }
        return sum;
    }
}
