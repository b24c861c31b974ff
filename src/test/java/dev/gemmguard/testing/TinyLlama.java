package dev.gemmguard.testing;

import dev.gemmguard.internal.Disk;
import dev.gemmguard.operation.Model;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.io.checkpoint.Safetensors;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A seeded Llama of two layers, with its checkpoint and a float32 engine that takes one token at a time. */
public final class TinyLlama implements Model.TokenByToken {
    public static final int VOCABULARY = 96;
    public static final int[] TOKENS = new Random(1).ints(12, 0, VOCABULARY).toArray();
    public static final String CONFIG = """
            {"model_type": "llama", "hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2,
             "rms_norm_eps": 1e-5, "rope_theta": 10000.0, "tie_word_embeddings": true}
            """;

    private static final int WIDTH = 32;
    private static final int HEAD = 16;
    private static final int LAYERS = 2;

    private final Map<String, float[]> weights = new TreeMap<>();
    private final Map<Integer, List<float[][]>> cache = new HashMap<>();
    private final double base;
    private final DoubleUnaryOperator cached;

    /** The state after each layer, for each token so far. */
    public final List<List<float[]>> states = List.of(new ArrayList<>(), new ArrayList<>());

    public TinyLlama(double base, DoubleUnaryOperator cached) {
        this.base = base;
        this.cached = cached;
        Random random = new Random(0);
        draw(random, "model.embed_tokens", VOCABULARY);
        draw(random, "model.norm", 1);
        for (int layer = 0; layer < LAYERS; layer++) {
            for (String name : List.of(
                    "self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o", "mlp.gate", "mlp.up", "mlp.down")) {
                draw(random, "model.layers." + layer + "." + name + "_proj", WIDTH);
            }
            draw(random, "model.layers." + layer + ".input_layernorm", 1);
            draw(random, "model.layers." + layer + ".post_attention_layernorm", 1);
        }
    }

    public static TinyLlama right() {
        return new TinyLlama(10_000, value -> value);
    }

    private void draw(Random random, String name, int rows) {
        weights.put(name, floats(rows * WIDTH, at -> (rows == 1 ? 1 : 0) + random.nextGaussian() / Math.sqrt(WIDTH)));
    }

    private static float[] floats(int length, IntToDoubleFunction value) {
        return Dense.generate(1, length, false, (row, at) -> value.applyAsDouble(at))
                .toFloats();
    }

    /** Gives one weight the values of another. */
    public TinyLlama loading(String name, String from) {
        weights.put(name, weights.get(from));
        return this;
    }

    public Path save(Path folder) {
        Disk.write(folder.resolve("config.json"), CONFIG);
        Safetensors.write(
                folder.resolve("model.safetensors"),
                weights.entrySet().stream()
                        .map(each -> raw(each.getKey(), each.getValue()))
                        .toList());
        return folder;
    }

    private static Safetensors.Raw raw(String name, float[] values) {
        ByteBuffer bytes = ByteBuffer.allocate(Float.BYTES * values.length).order(ByteOrder.LITTLE_ENDIAN);
        bytes.asFloatBuffer().put(values);
        List<Integer> sizes = values.length == WIDTH ? List.of(WIDTH) : List.of(values.length / WIDTH, WIDTH);
        return new Safetensors.Raw(name + ".weight", "F32", sizes, bytes.array());
    }

    @Override
    public float[] logits(int token, int position) {
        float[] x = Arrays.copyOfRange(weights.get("model.embed_tokens"), token * WIDTH, (token + 1) * WIDTH);
        for (int layer = 0; layer < LAYERS; layer++) {
            String name = "model.layers." + layer + ".";
            x = plus(x, attention(norm(x, name + "input_layernorm"), layer, position));
            float[] normalised = norm(x, name + "post_attention_layernorm");
            float[] gate = linear(normalised, name + "mlp.gate_proj");
            float[] up = linear(normalised, name + "mlp.up_proj");
            x = plus(
                    x,
                    linear(floats(WIDTH, at -> gate[at] / (1 + Math.exp(-gate[at])) * up[at]), name + "mlp.down_proj"));
            states.get(layer).add(x);
        }
        return linear(norm(x, "model.norm"), "model.embed_tokens");
    }

    private float[] attention(float[] x, int layer, int position) {
        String name = "model.layers." + layer + ".self_attn.";
        float[] query = rotated(linear(x, name + "q_proj"), position);
        List<float[][]> seen = cache.computeIfAbsent(layer, unused -> new ArrayList<>());
        seen.add(Stream.of(rotated(linear(x, name + "k_proj"), position), linear(x, name + "v_proj"))
                .map(each -> floats(WIDTH, at -> cached.applyAsDouble(each[at])))
                .toArray(float[][]::new));
        float[] mixed = floats(WIDTH, at -> {
            int head = at / HEAD * HEAD;
            double total = 0;
            double sum = 0;
            for (float[][] pair : seen) {
                double weight = Math.exp(dot(query, head, pair[0], head, HEAD) / Math.sqrt(HEAD));
                total += weight;
                sum += weight * pair[1][at];
            }
            return sum / total;
        });
        return linear(mixed, name + "o_proj");
    }

    private float[] rotated(float[] x, int position) {
        int half = HEAD / 2;
        return floats(WIDTH, at -> {
            double angle = position * Math.pow(base, -(double) (at % half) / half);
            return x[at] * Math.cos(angle) + Math.sin(angle) * (at % HEAD < half ? -x[at + half] : x[at - half]);
        });
    }

    private static float dot(float[] a, int fromA, float[] b, int fromB, int length) {
        float sum = 0;
        for (int at = 0; at < length; at++) {
            sum += a[fromA + at] * b[fromB + at];
        }
        return sum;
    }

    private float[] linear(float[] x, String name) {
        float[] weight = weights.get(name);
        return floats(weight.length / WIDTH, row -> dot(x, 0, weight, row * WIDTH, WIDTH));
    }

    private float[] norm(float[] x, String name) {
        double size = Math.sqrt(dot(x, 0, x, 0, WIDTH) / WIDTH + 1e-5);
        return floats(WIDTH, at -> x[at] / size * weights.get(name)[at]);
    }

    private static float[] plus(float[] a, float[] b) {
        return floats(WIDTH, at -> a[at] + b[at]);
    }

    /** The logits of all the tokens, row after row. */
    public float[] allLogits() {
        return joined(IntStream.range(0, TOKENS.length)
                .mapToObj(position -> logits(TOKENS[position], position))
                .toList());
    }

    public static float[] joined(List<float[]> rows) {
        int length = rows.get(0).length;
        return floats(rows.size() * length, at -> rows.get(at / length)[at % length]);
    }
}
