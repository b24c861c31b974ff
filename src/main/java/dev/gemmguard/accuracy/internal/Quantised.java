package dev.gemmguard.accuracy.internal;

import dev.gemmguard.precision.internal.FloatFormat;
import java.util.Arrays;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Symmetric quantisation by the largest magnitude, as a hypothesis for a failure.
 *
 * @param block the values along k that share a scale; 0 for the whole tensor
 */
record Quantised(String format, double largestCode, DoubleUnaryOperator toCode, int block) {
    static final List<Quantised> USUAL = IntStream.of(0, Integer.MAX_VALUE, 32, 128)
            .boxed()
            .flatMap(block -> Stream.of(
                    new Quantised("int8", 127, Math::rint, block),
                    new Quantised("int4", 7, Math::rint, block),
                    new Quantised("e4m3", FloatFormat.E4M3.max(), FloatFormat.E4M3::round, block)))
            .toList();

    double[] apply(double[] line, double largestOfTensor) {
        double[] values = new double[line.length];
        int length = block == 0 ? line.length : Math.min(block, line.length);
        for (int from = 0; from < line.length; from += length) {
            int to = Math.min(line.length, from + length);
            double step = (block == 0
                            ? largestOfTensor
                            : Arrays.stream(line, from, to).map(Math::abs).max().orElse(0))
                    / largestCode;
            for (int p = from; p < to && step > 0; p++) {
                values[p] = toCode.applyAsDouble(line[p] / step) * step;
            }
        }
        return values;
    }

    @Override
    public String toString() {
        return format + ", with one scale per "
                + (block == 0 ? "tensor" : block == Integer.MAX_VALUE ? "row" : block + " values");
    }
}
