package dev.gemmguard.testing;

import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;
import org.ejml.data.DMatrixRMaj;
import org.ejml.dense.row.CommonOps_DDRM;

/** A 3 by 3 convolution by Winograd's method in float32, with transforms built from Toom-Cook's interpolation points. */
public final class Winograds {
    private static final double[] POINTS = {0, 1, -1, 2, -2, 0.5, -0.5};

    private Winograds() {}

    /** For one image with a padding of 1, as NCHW. The function rounds both factors of the transformed products. */
    public static LayerKernel convolution(int channels, int side, int filters, int tile, DoubleUnaryOperator factor) {
        return around(FloatFormat.FP32, channels, side, filters, tile, factor);
    }

    /** With the tensors and the transforms in one format. */
    public static LayerKernel in(FloatFormat format, int channels, int side, int filters, int tile) {
        return around(format, channels, side, filters, tile, format::round);
    }

    /** With the tensors in a format. */
    public static LayerKernel around(
            FloatFormat format, int channels, int side, int filters, int tile, DoubleUnaryOperator factor) {
        int size = tile + 2;
        double[][] toOutput = transposed(powers(size, tile));
        double[][] ofWeights = powers(size, 3);
        DMatrixRMaj inverse = new DMatrixRMaj(powers(size, size));
        CommonOps_DDRM.invert(inverse);
        double[][] ofInput = transposed(inverse.get2DData());
        return LayerKernel.ofFloats((x, w, y) -> {
            for (int top = 0; top < side; top += tile) {
                for (int left = 0; left < side; left += tile) {
                    int y0 = top;
                    int x0 = left;
                    List<float[][]> patches = IntStream.range(0, channels)
                            .mapToObj(channel -> transform(
                                    ofInput,
                                    (row, column) -> Math.min(y0 + row, x0 + column) < 1
                                                    || Math.max(y0 + row, x0 + column) > side
                                            ? 0
                                            : format.round(
                                                    x[(channel * side + y0 + row - 1) * side + x0 + column - 1])))
                            .toList();
                    for (int filter = 0; filter < filters; filter++) {
                        float[][] sums = new float[size][size];
                        for (int channel = 0; channel < channels; channel++) {
                            int start = (filter * channels + channel) * 9;
                            float[][] kernel =
                                    transform(ofWeights, (row, column) -> format.round(w[start + 3 * row + column]));
                            for (int at = 0; at < size * size; at++) {
                                sums[at / size][at % size] +=
                                        (float) (factor.applyAsDouble(kernel[at / size][at % size])
                                                * factor.applyAsDouble(patches.get(channel)[at / size][at % size]));
                            }
                        }
                        float[][] output = transform(toOutput, (row, column) -> sums[row][column]);
                        for (int at = 0; at < tile * tile; at++) {
                            if (Math.max(top + at / tile, left + at % tile) < side) {
                                y[(filter * side + top + at / tile) * side + left + at % tile] =
                                        (float) format.round(output[at / tile][at % tile]);
                            }
                        }
                    }
                }
            }
        });
    }

    /** A polynomial's values at the points, the last being infinity. */
    private static double[][] powers(int points, int terms) {
        return IntStream.range(0, points)
                .mapToObj(point -> IntStream.range(0, terms)
                        .mapToDouble(power ->
                                point < points - 1 ? Math.pow(POINTS[point], power) : power == terms - 1 ? 1 : 0)
                        .toArray())
                .toArray(double[][]::new);
    }

    private static double[][] transposed(double[][] matrix) {
        return CommonOps_DDRM.transpose(new DMatrixRMaj(matrix), null).get2DData();
    }

    /** M X M'. */
    private static float[][] transform(double[][] m, Dense.Generator x) {
        float[][] result = new float[m.length][m.length];
        for (int row = 0; row < m.length; row++) {
            for (int inner = 0; inner < m[0].length; inner++) {
                float half = 0;
                for (int p = 0; p < m[0].length; p++) {
                    half += (float) m[row][p] * (float) x.at(p, inner);
                }
                for (int column = 0; column < m.length; column++) {
                    result[row][column] += half * (float) m[column][inner];
                }
            }
        }
        return result;
    }
}
