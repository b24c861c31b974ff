package dev.gemmguard.accuracy.internal.product;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Factors;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Scaled;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.IntToDoubleFunction;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;

/** For a weight with offsets, ggml quantises to Q8_1. That stores each block's sum in float16, and multiplies the offset by it. */
final class BlockSums {
    /** The sum is rounded, and it has the scale as it was before that was rounded. */
    private static final double PER_SQUARE = 2 * Math.pow(ErrorModel.ROUNDING * FloatFormat.FP16.unitRoundoff(), 2);

    private BlockSums() {}

    /** Of each element, in the oracle's unit. */
    static IntToDoubleFunction variances(ProductOracle oracle, Recipe mode) {
        Optional<Scheme> scheme = mode.a().scheme().filter(own -> own.family() == Scheme.Family.GGML);
        if (scheme.isEmpty()
                || !(oracle.factors.inputs.get(1) instanceof Scaled weight)
                || weight.scaling().offsets().isEmpty()) {
            return index -> 0;
        }
        Dense offsets = Dense.generate(
                weight.rows(),
                weight.columns(),
                true,
                (row, column) -> weight.scaling().offset(weight.scaling().blockOf(row, column)));
        Dense x = oracle.factors.inputs.get(0);
        int length = scheme.get().length();
        ProductOracle sums = times(
                oracle, byBlock(x, length, block -> DoubleStream.of(block).sum() / Math.sqrt(block.length)), offsets);
        double factor = PER_SQUARE * Math.pow(sums.unit() / oracle.unit(), 2);
        // Equal blocks round alike, so what ggml's own roundings really add up to counts too.
        double[] met = times(oracle, byBlock(x, length, block -> lostInSum(block) / block.length), offsets)
                .values(Presets.FP32);
        return index -> factor * sums.squares()[index] + Math.pow(met[index] / oracle.unit(), 2);
    }

    private static ProductOracle times(ProductOracle oracle, Dense a, Dense b) {
        return new ProductOracle(new Factors(oracle.factors.lowering, List.of(a, b)), oracle.window());
    }

    /** How far the stored sum is from the sum of the stored values. */
    private static double lostInSum(double[] block) {
        double scale = (float) (DoubleStream.of(block).map(Math::abs).max().orElse(0) / Byte.MAX_VALUE);
        double codes =
                DoubleStream.of(block).map(value -> Math.rint(value / scale)).sum();
        double lost = FloatFormat.FP16.round(scale * codes) - FloatFormat.FP16.round(scale) * codes;
        return Double.isFinite(lost) ? lost : 0;
    }

    /** One figure of each block, in all its places. */
    private static Dense byBlock(Dense x, int length, ToDoubleFunction<double[]> figure) {
        double[] values = x.toDoubles();
        for (int row = 0; row < x.rows(); row++) {
            for (int first = 0; first < x.columns(); first += length) {
                int start = row * x.columns() + first;
                int end = start + Math.min(length, x.columns() - first);
                Arrays.fill(values, start, end, figure.applyAsDouble(Arrays.copyOfRange(values, start, end)));
            }
        }
        return Dense.wrap(x.rows(), x.columns(), values);
    }
}
