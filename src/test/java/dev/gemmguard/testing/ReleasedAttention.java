package dev.gemmguard.testing;

import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import java.util.ArrayList;
import java.util.List;

/** The cases whose goldens are stored for attention with extras. It uses only public types, so a release can run it too. */
public record ReleasedAttention(String options, float cap, int window) {
    private static final int HEADS = 2;
    private static final int QUERIES = 9;
    private static final int KEYS = 37;
    private static final int SIZE = 16;

    private static final List<ReleasedAttention> ALL = List.of(
            new ReleasedAttention("soft-cap=5", 5, 0),
            new ReleasedAttention("causal=end,window=12", 0, 12),
            new ReleasedAttention("sinks", 0, 0),
            new ReleasedAttention("causal=end,additive-mask,soft-cap=30,window=20,sinks", 30, 20));

    public static List<CaseResult> checkAll() {
        List<CaseResult> results = new ArrayList<>();
        for (ReleasedAttention each : ALL) {
            for (LayerInputs inputs :
                    Layer.parse("attention:1x2x9x16:1x2x37x16," + each.options).standardInputs()) {
                for (String mode : List.of("fp32", "bf16-out16")) {
                    LayerKernel kernel = LayerKernel.ofFloats((in, out) -> each.attend(in, out, !mode.equals("fp32")));
                    results.add(GemmGuard.configured().check("attention", kernel, DeclaredMode.parse(mode), inputs));
                }
            }
        }
        return results;
    }

    private void attend(List<float[]> in, float[] out, boolean isNarrow) {
        for (int row = 0; row < HEADS * QUERIES; row++) {
            float[] weights = weights(in, row);
            for (int channel = 0; channel < SIZE; channel++) {
                float sum = 0;
                for (int key = 0; key < KEYS; key++) {
                    sum += weights[key] * in.get(2)[(row / QUERIES * KEYS + key) * SIZE + channel];
                }
                out[row * SIZE + channel] = isNarrow ? toBfloat16(sum) : sum;
            }
        }
    }

    private float[] weights(List<float[]> in, int row) {
        float sink = options.contains("sinks") ? in.get(in.size() - 1)[row / QUERIES] : Float.NEGATIVE_INFINITY;
        float[] weights = new float[KEYS];
        float largest = sink;
        for (int key = 0; key < KEYS; key++) {
            weights[key] = score(in, row, key);
            largest = Math.max(largest, weights[key]);
        }
        float total = (float) StrictMath.exp(sink - largest);
        for (int key = 0; key < KEYS; key++) {
            weights[key] = (float) StrictMath.exp(weights[key] - largest);
            total += weights[key];
        }
        for (int key = 0; key < KEYS; key++) {
            weights[key] /= total;
        }
        return weights;
    }

    private float score(List<float[]> in, int row, int key) {
        int own = row % QUERIES + KEYS - QUERIES;
        if (window > 0 && (key > own || key <= own - window)) {
            return Float.NEGATIVE_INFINITY;
        }
        float score = 0;
        for (int at = 0; at < SIZE; at++) {
            score += in.get(0)[row * SIZE + at] * in.get(1)[(row / QUERIES * KEYS + key) * SIZE + at] / 4;
        }
        score = cap > 0 ? cap * (float) StrictMath.tanh(score / cap) : score;
        return score + (options.contains("mask") ? in.get(3)[row % QUERIES * KEYS + key] : 0);
    }

    private static float toBfloat16(float value) {
        int bits = Float.floatToRawIntBits(value);
        return Float.intBitsToFloat((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF_0000);
    }
}
