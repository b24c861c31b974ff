package dev.gemmguard.testing;

import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.product.Activation;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import java.util.Arrays;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** Products, convolutions and complex products by their definitions, written apart from the engine's own index arithmetic. */
public final class Layers {
    public enum Fault {
        NONE,
        ONE_STRIDE_FOR_TWO_AXES,
        FIRST_BATCH_ONLY,
        MISSING_BIAS,
        OTHER_GELU,
        SWAPPED_DILATIONS
    }

    private Layers() {}

    private static double sum(Recipe mode, int k, IntToDoubleFunction a, IntToDoubleFunction b) {
        float sum = 0;
        for (int p = 0; p < k; p++) {
            sum += (float) (mode.a().keep(a.applyAsDouble(p), mode.rounding())
                    * mode.b().keep(b.applyAsDouble(p), mode.rounding()));
        }
        return sum;
    }

    /** Unfused, so that each step rounds to the output. */
    private static float finish(Recipe mode, double sum, double bias, Activation activation) {
        double z = mode.output().round(mode.output().round(sum) + mode.output().round(bias));
        return (float) mode.output()
                .round(
                        switch (activation) {
                            case NONE -> z;
                            case RELU -> z > 0 ? z : 0;
                            case GELU ->
                                0.5 * z * (1 + (float) org.apache.commons.numbers.gamma.Erf.value(z * Math.sqrt(0.5)));
                            case GELU_TANH ->
                                0.5 * z * (1 + (float) Math.tanh(0.7978845608028654 * (z + 0.044715 * Math.pow(z, 3))));
                            case SILU -> z / (1 + (float) Math.exp(-z));
                        });
    }

    public static LayerKernel linear(Layer layer, Recipe mode, Activation activation, Fault fault) {
        int n = layer.inputSizes(1)[0];
        int k = layer.inputSizes(1)[1];
        return LayerKernel.ofFloats((x, w, bias, y) -> IntStream.range(0, y.length)
                .forEach(at -> y[at] = finish(
                        mode,
                        sum(mode, k, p -> x[at / n * k + p], p -> w[at % n * k + p]),
                        fault == Fault.MISSING_BIAS ? 0 : bias[at % n],
                        fault == Fault.OTHER_GELU ? Activation.GELU_TANH : activation)));
    }

    /** For A of [outer, 1, m, k] and B of [inner, k, n]. */
    public static LayerKernel broadcast(Layer layer, Recipe mode, Fault fault) {
        int m = layer.inputSizes(0)[2];
        int inner = layer.inputSizes(1)[0];
        int k = layer.inputSizes(1)[1];
        int n = layer.inputSizes(1)[2];
        return LayerKernel.ofFloats((a, b, c) -> IntStream.range(0, c.length).forEach(at -> {
            int outer = at / (inner * m * n);
            int ofB = fault == Fault.ONE_STRIDE_FOR_TWO_AXES ? outer % inner : at / (m * n) % inner;
            c[at] = fault == Fault.FIRST_BATCH_ONLY && outer > 0
                    ? 0
                    : (float) mode.output()
                            .round(sum(
                                    mode,
                                    k,
                                    p -> a[(outer * m + at / n % m) * k + p],
                                    p -> b[(ofB * k + p) * n + at % n]));
        }));
    }

    /** NCHW with a bias, a ReLU, 3 by 3 kernels, a padding of 2 and dilations of 1 and 2. */
    public static LayerKernel dilated(Layer layer, Recipe mode, Fault fault) {
        int[] in = layer.inputSizes(0);
        int[] out = layer.resultSizes();
        int down = fault == Fault.SWAPPED_DILATIONS ? 2 : 1;
        return LayerKernel.ofFloats((x, w, bias, y) -> IntStream.range(0, y.length)
                .forEach(at -> {
                    int filter = at / (out[2] * out[3]) % out[1];
                    y[at] = finish(
                            mode,
                            sum(
                                    mode,
                                    in[1] * 9,
                                    tap -> {
                                        int row = at / out[3] % out[2] - 2 + tap / 3 % 3 * down;
                                        int column = at % out[3] - 2 + tap % 3 * (3 - down);
                                        return row < 0 || column < 0 || row >= in[2] || column >= in[3]
                                                ? 0
                                                : x[
                                                        ((at / (out[1] * out[2] * out[3]) * in[1] + tap / 9) * in[2]
                                                                                + row)
                                                                        * in[3]
                                                                + column];
                                    },
                                    tap -> w[filter * in[1] * 9 + tap]),
                            bias[filter],
                            Activation.RELU);
                }));
    }

    /** Each form is n, t or h, as in BLAS. */
    public static double[] complex(
            double[] a, double[] b, int m, int n, int k, String forms, boolean threeProducts, FloatFormat format) {
        double[] c = new double[2 * m * n];
        for (int at = 0; at < m * n; at++) {
            double[] sums = new double[4];
            for (int p = 0; p < k; p++) {
                int inA = 2 * (forms.charAt(0) == 'n' ? at / n * k + p : p * m + at / n);
                int inB = 2 * (forms.charAt(1) == 'n' ? p * n + at % n : at % n * k + p);
                double ai = forms.charAt(0) == 'h' ? -a[inA + 1] : a[inA + 1];
                double bi = forms.charAt(1) == 'h' ? -b[inB + 1] : b[inB + 1];
                double[] terms = {
                    a[inA] * b[inB],
                    ai * bi,
                    threeProducts ? format.round(a[inA] + ai) * format.round(b[inB] + bi) : a[inA] * bi,
                    threeProducts ? 0 : ai * b[inB]
                };
                Arrays.setAll(sums, sum -> format.round(sums[sum] + terms[sum]));
            }
            c[2 * at] = format.round(sums[0] - sums[1]);
            c[2 * at + 1] = format.round(threeProducts ? format.round(sums[2] - sums[0]) - sums[1] : sums[2] + sums[3]);
        }
        return c;
    }
}
