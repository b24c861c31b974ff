package dev.gemmguard.accuracy.internal.product;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Factors;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Scaled;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.Optional;
import java.util.function.IntToDoubleFunction;

/** For a weight with offsets, ggml quantises to Q8_1. That stores each block's sum in float16, and multiplies the offset by it. */
final class BlockSums {
    /** The sum is rounded, and it has the scale as it was before that was rounded. */
    private static final double PER_SQUARE = 2 * Math.pow(ErrorModel.ROUNDING * FloatFormat.FP16.unitRoundoff(), 2);

    private BlockSums() {}

    /** Of each element, in the oracle's unit. */
    static IntToDoubleFunction variances(ProductOracle oracle, Recipe mode) {
        Optional<Scheme> scheme = mode.a().scheme().filter(own -> own.family() == Scheme.Family.GGML);
        if (scheme.isEmpty() || !(oracle.factors.inputs.get(1) instanceof Scaled weight) || weight.scaling().offsets().isEmpty()) {
            return index -> 0;
        }
        Dense offsets = Dense.generate(weight.rows(), weight.columns(), true, (row, column) -> weight.scaling().offset(weight.scaling().blockOf(row, column)));
        Dense sums = spreadSums(oracle.factors.inputs.get(0), scheme.get().length());
        ProductOracle terms = new ProductOracle(new Factors(oracle.factors.lowering, List.of(sums, offsets)), oracle.window());
        double factor = PER_SQUARE * Math.pow(terms.unit() / oracle.unit(), 2);
        return index -> factor * terms.squares()[index];
    }

    /** Each block's sum, shared among its places so that their squares add up to its own. */
    private static Dense spreadSums(Dense x, int length) {
        double[] spread = new double[x.size()];
        for (int row = 0; row < x.rows(); row++) {
            for (int first = 0; first < x.columns(); first += length) {
                int start = row * x.columns() + first;
                int end = start + Math.min(length, x.columns() - first);
                Arrays.fill(spread, start, end, IntStream.range(start, end).mapToDouble(x::at).sum() / Math.sqrt(end - start));
            }
        }
        return Dense.wrap(x.rows(), x.columns(), spread);
    }
}
