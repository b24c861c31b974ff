package dev.gemmguard.testing;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.attention.Attention;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.stream.IntStream;

/** Attention as kernels compute it, in float32 with the mode's roundings, and with the faults that they have shipped with. */
public final class Attentions {
    public enum Fault {
        NONE,
        UNMASKED_PADDING,
        CAUSAL_OFF_BY_ONE,
        SUMS_IN_16_BITS,
        STALE_MAXIMUM,
        SCORES_IN_16_BITS,
        TF32_SCORES,
        HEADS_IN_TURN,
        PRESCALED_QUERIES,
        CLIPPED_WEIGHTS,
        TRUNCATED_OUTPUT,
        WRONG_SCALE
    }

    private Attentions() {}

    /** An online softmax over tiles of keys. One tile that holds them all is the plain two-pass form. */
    public static LayerKernel tiled(Layer layer, Recipe mode, int tile, Fault fault) {
        return LayerKernel.ofFloats(onArrays(layer, mode, tile, fault));
    }

    public static LayerKernel.AnyInputs<float[]> onArrays(Layer layer, Recipe mode, int tile, Fault fault) {
        Attention attention = (Attention) Handles.open(layer);
        return (inputs, result) -> {
            Input ofScores = fault == Fault.TF32_SCORES ? Presets.TF32.a() : mode.a();
            List<double[]> rounded = IntStream.range(0, 3)
                    .mapToObj(input -> (input < 2 ? ofScores : mode.b())
                            .keep(
                                    Dense.wrap(1, inputs.get(input).length, inputs.get(input))
                                            .toDoubles(),
                                    Rounding.NEAREST_EVEN))
                    .toList();
            for (int row = 0; row < attention.parts() * attention.queries(); row++) {
                int part = row / attention.queries();
                int head = part % attention.heads();
                int first = (part / attention.heads() * attention.keyHeads()
                                + (fault == Fault.HEADS_IN_TURN
                                        ? head % attention.keyHeads()
                                        : head * attention.keyHeads() / attention.heads()))
                        * attention.keys();
                float[] mask = attention.mask().isPresent() ? inputs.get(3) : null;
                float sink =
                        attention.extras().hasSinks() ? inputs.get(inputs.size() - 1)[head] : Float.NEGATIVE_INFINITY;
                float[] scores = scores(attention, rounded, mask, row, first, tile, mode, fault);
                float[] output = weigh(scores, sink, rounded.get(2), first, attention, tile, mode, fault);
                for (int channel = 0; channel < output.length; channel++) {
                    result[row * output.length + channel] = (float) mode.output()
                            .round(output[channel]
                                    * (fault == Fault.WRONG_SCALE
                                            ? 1 + 2 * mode.a().format().unitRoundoff() + 1e-5
                                            : 1));
                }
            }
        };
    }

    private static FloatFormat half(Recipe mode) {
        return mode.a().format() == FloatFormat.FP16 ? FloatFormat.FP16 : FloatFormat.BF16;
    }

    private static float[] scores(
            Attention layer,
            List<double[]> inputs,
            float[] mask,
            int row,
            int first,
            int tile,
            Recipe mode,
            Fault fault) {
        boolean isPrescaled =
                fault == Fault.PRESCALED_QUERIES && mode.a().format().width() == 16;
        int token = row % layer.queries();
        int last = token
                + (layer.causal() == Attention.Causal.FROM_END ? layer.keys() - layer.queries() : 0)
                + (fault == Fault.CAUSAL_OFF_BY_ONE ? 1 : 0);
        float[] scores =
                new float[fault == Fault.UNMASKED_PADDING ? Parallel.ceilDiv(layer.keys(), tile) * tile : layer.keys()];
        for (int key = 0; key < layer.keys(); key++) {
            float sum = 0;
            for (int at = 0; at < layer.size(); at++) {
                double query = inputs.get(0)[row * layer.size() + at];
                sum += (float) ((isPrescaled ? mode.a().keep(query * layer.factor(), Rounding.NEAREST_EVEN) : query)
                        * inputs.get(1)[(first + key) * layer.size() + at]);
            }
            sum *= isPrescaled ? 1 : (float) layer.factor();
            sum = layer.cap() > 0 ? (float) layer.cap() * (float) Math.tanh(sum / (float) layer.cap()) : sum;
            scores[key] = (float) (fault == Fault.SCORES_IN_16_BITS
                            ? half(mode)
                            : mode.scores().orElse(FloatFormat.FP32))
                    .round(sum);
            if (mask != null) {
                float given = mask[token * layer.keys() + key];
                scores[key] +=
                        !layer.mask().orElseThrow().isBoolean() ? given : given == 0 ? Float.NEGATIVE_INFINITY : 0;
            }
            boolean isCausal = layer.causal() != Attention.Causal.NO
                    || layer.extras().window().isPresent();
            if (isCausal && (key > last || last - key >= layer.extras().window().orElse(Integer.MAX_VALUE))) {
                scores[key] = Float.NEGATIVE_INFINITY;
            }
        }
        return scores;
    }

    private static float[] weigh(
            float[] scores, float sink, double[] v, int first, Attention layer, int tile, Recipe mode, Fault fault) {
        float[] output = new float[layer.partSize().columns()];
        FloatFormat running = fault == Fault.SUMS_IN_16_BITS ? half(mode) : FloatFormat.FP32;
        // Some kernels start from the sink, and others add it at the end. The size of the tile chooses.
        boolean startsFromSink = tile % 32 == 16 && sink > Float.NEGATIVE_INFINITY;
        float largest = startsFromSink ? sink : -Float.MAX_VALUE;
        float total = startsFromSink ? 1 : 0;
        boolean isFp8 = mode.a().format().width() == 8;
        float top = isFp8 ? 256 : 1;
        for (int from = 0; from < scores.length; from += tile) {
            int to = Math.min(scores.length, from + tile);
            float next = largest;
            for (int key = from; key < to; key++) {
                next = Math.max(next, scores[key]);
            }
            if (fault == Fault.CLIPPED_WEIGHTS && isFp8 && next - largest <= 4 * Math.log(2)) {
                next = largest;
            }
            float shrink = (float) Math.exp(largest - next);
            total *= shrink;
            for (int channel = 0; channel < output.length && fault != Fault.STALE_MAXIMUM; channel++) {
                output[channel] *= shrink;
            }
            largest = next;
            for (int key = from; key < to; key++) {
                float weight = (float) Math.exp(scores[key] - largest);
                total += weight;
                double narrow = mode.a().keep(mode.a().format().saturate(weight * top), Rounding.NEAREST_EVEN) / top;
                for (int channel = 0; channel < output.length && key < layer.keys(); channel++) {
                    output[channel] += (float) (narrow * v[(first + key) * output.length + channel]);
                    if (fault == Fault.TRUNCATED_OUTPUT && isFp8 && key % 32 == 31) {
                        output[channel] = Float.intBitsToFloat(Float.floatToRawIntBits(output[channel]) & -1024);
                    }
                }
            }
            total = (float) running.round(total);
            for (int channel = 0; channel < output.length; channel++) {
                output[channel] = (float) running.round(output[channel]);
            }
        }
        total += startsFromSink ? 0 : (float) Math.exp(sink - largest);
        for (int channel = 0; channel < output.length; channel++) {
            output[channel] = total == 0 ? 0 : output[channel] / total;
        }
        return output;
    }
}
