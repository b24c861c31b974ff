package dev.gemmguard.formula;

import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.precision.internal.FloatFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.numbers.gamma.Erf;

/** Float32 loops as users write them, for the built-in formulas. The last array is the result. */
final class PlainKernels {
    /** What a kernel gets wrong, with the layer in which it does, and the words that must name it. */
    enum Fault {
        NONE("", ""),
        SUM_IN_FP16("rms-norm", "a sum in fp16"),
        EPSILON_OUTSIDE("rms-norm", "an epsilon outside the root"),
        OTHER_EPSILON("rms-norm", "in place of 0.00001, about 0.000001"),
        DROPPED_TAIL("dot", "leaves out its last terms"),
        ONE_PASS("layer-norm", "a one-pass variance"),
        OVER_N_MINUS_1("layer-norm", "a variance over n - 1"),
        NO_MAXIMUM("softmax", "a softmax without its maximum"),
        WEIGHTS_IN_BF16("softmax", "a value stored in bf16: exp("),
        TANH_FORM("gelu", "GELU's tanh form"),
        OTHER_PAIRING("rope", "pairs neighbours"),
        FREQUENCIES_IN_BF16("rope", "a value stored in bf16: the frequencies"),
        EXPANDED("squared-distance", "");

        final String layer;
        final String words;

        Fault(String layer, String words) {
            this.layer = layer;
            this.words = words;
        }
    }

    private final Fault fault;
    private final int n;

    private PlainKernels(Fault fault, int n) {
        this.fault = fault;
        this.n = n;
    }

    private interface Row {
        float at(int column);
    }

    static LayerKernel of(Layer layer, Fault fault) {
        int n = layer.inputSizes(0)[1];
        return LayerKernel.ofFloats((LayerKernel.AnyInputs<float[]>) (inputs, result) -> {
            int rows = inputs.get(0).length / n;
            for (int row = 0; row < rows; row++) {
                int start = row * n;
                Row values = new PlainKernels(fault, n)
                        .row(layer.toString().replaceFirst(":.*", ""), at -> inputs.get(0)[start + at], inputs, row);
                for (int at = 0; at < result.length / rows; at++) {
                    result[row * (result.length / rows) + at] = values.at(at);
                }
            }
        });
    }

    private float sum(Row terms) {
        float sum = 0;
        for (int at = 0; at < (fault == Fault.DROPPED_TAIL ? n / 8 * 8 : n); at++) {
            sum = fault == Fault.SUM_IN_FP16 ? (float) FloatFormat.FP16.round(sum + terms.at(at)) : sum + terms.at(at);
        }
        return sum;
    }

    private static float exp(float x) {
        return (float) Math.exp(x);
    }

    private static float root(float x) {
        return (float) Math.sqrt(x);
    }

    private Row row(String name, Row x, List<float[]> inputs, int row) {
        Row other = at -> inputs.get(1)[row * n + at];
        float largest = fault == Fault.NO_MAXIMUM
                ? 0
                : (float) IntStream.range(0, n).mapToDouble(x::at).max().orElseThrow();
        Row weights = at -> (float)
                (fault == Fault.WEIGHTS_IN_BF16 ? FloatFormat.BF16 : FloatFormat.FP32).round(exp(x.at(at) - largest));
        float total = sum(weights);
        float squares = sum(at -> x.at(at) * x.at(at));
        Row tanhForm = at -> 0.5f
                * x.at(at)
                * (1
                        + (float) Math.tanh((float) Math.sqrt(2 / Math.PI)
                                * (x.at(at) + 0.044715f * x.at(at) * x.at(at) * x.at(at))));
        return switch (name) {
            case "rms-norm" -> {
                float factor = 1
                        / (fault == Fault.EPSILON_OUTSIDE
                                ? root(squares / n) + 1e-5f
                                : root(squares / n + (fault == Fault.OTHER_EPSILON ? 1e-6f : 1e-5f)));
                yield at -> x.at(at) * factor * inputs.get(1)[at];
            }
            case "layer-norm" -> {
                float mean = sum(x) / n;
                float variance = fault == Fault.ONE_PASS
                        ? Math.max(0, squares / n - mean * mean)
                        : sum(at -> (x.at(at) - mean) * (x.at(at) - mean))
                                / (fault == Fault.OVER_N_MINUS_1 ? n - 1 : n);
                yield at -> (x.at(at) - mean) / root(variance + 1e-5f) * inputs.get(1)[at] + inputs.get(2)[at];
            }
            case "softmax" -> at -> weights.at(at) / total;
            case "log-softmax" -> at -> x.at(at) - largest - (float) Math.log(total);
            case "cross-entropy" -> at -> largest + (float) Math.log(total) - x.at((int) inputs.get(1)[row]);
            case "rope" -> at -> rotated(x, at, inputs.get(1)[row]);
            case "gelu" ->
                fault == Fault.TANH_FORM
                        ? tanhForm
                        : at -> 0.5f * x.at(at) * (1 + (float) Erf.value(x.at(at) / root(2)));
            case "gelu-tanh" -> tanhForm;
            case "silu" -> at -> x.at(at) / (1 + exp(-x.at(at)));
            case "swiglu" -> at -> x.at(at) / (1 + exp(-x.at(at))) * other.at(at);
            case "dot" -> unused -> sum(at -> x.at(at) * other.at(at));
            case "cosine" ->
                unused -> sum(at -> x.at(at) * other.at(at)) / root(squares * sum(at -> other.at(at) * other.at(at)));
            default ->
                unused -> fault == Fault.EXPANDED
                        ? squares + sum(at -> other.at(at) * other.at(at)) - 2 * sum(at -> x.at(at) * other.at(at))
                        : sum(at -> (x.at(at) - other.at(at)) * (x.at(at) - other.at(at)));
        };
    }

    private float rotated(Row x, int at, float position) {
        boolean neighbours = fault == Fault.OTHER_PAIRING;
        int pair = neighbours ? at / 2 : at % (n / 2);
        float frequency = (float) (fault == Fault.FREQUENCIES_IN_BF16 ? FloatFormat.BF16 : FloatFormat.FP32)
                .round(1 / (float) Math.pow(10_000, 2f * pair / n));
        int partner = neighbours ? at ^ 1 : (at + n / 2) % n;
        return x.at(at) * (float) Math.cos(position * frequency)
                + (partner > at ? -1 : 1) * x.at(partner) * (float) Math.sin(position * frequency);
    }
}
