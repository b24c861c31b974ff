package example;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;

/** A port of Llama's decoder, which takes one token at a time. {@code -Dport.fault=pairing} or {@code weights} spoils it. */
public final class Llama {
    private static final String FAULT = System.getProperty("port.fault", "none");

    private final int width;
    private final int heads;
    private final int keyHeads;
    private final int headSize;
    private final float epsilon;
    private final double rotaryBase;
    private final float[] embeddings;
    private final List<Layer> layers = new ArrayList<>();
    private final float[] lastNorm;
    private final float[] output;

    public Llama(Path folder) throws IOException {
        Checkpoint checkpoint = new Checkpoint(folder);
        width = checkpoint.setting("hidden_size").asInt();
        heads = checkpoint.setting("num_attention_heads").asInt();
        keyHeads = checkpoint.setting("num_key_value_heads").asInt();
        headSize = width / heads;
        epsilon = checkpoint.setting("rms_norm_eps").floatValue();
        rotaryBase = checkpoint.setting("rope_theta").asDouble();
        embeddings = checkpoint.weight("model.embed_tokens");
        for (int index = 0; index < checkpoint.setting("num_hidden_layers").asInt(); index++) {
            layers.add(new Layer(checkpoint, index));
        }
        lastNorm = checkpoint.weight("model.norm");
        output = checkpoint.weight("lm_head");
    }

    /** Returns the logits of the next token. Positions must come in order, from 0. */
    public float[] forward(int token, int position) {
        return forward(token, position, (name, state) -> {});
    }

    /** The same, and shows the state after each layer to an observer. */
    public float[] forward(int token, int position, BiConsumer<String, float[]> observer) {
        float[] state = Arrays.copyOfRange(embeddings, token * width, (token + 1) * width);
        for (int index = 0; index < layers.size(); index++) {
            state = layers.get(index).forward(state, position);
            observer.accept("layer" + index, state);
        }
        return multiply(output, normalise(state, lastNorm));
    }

    private final class Layer {
        private final float[] attentionNorm;
        private final float[] toQuery;
        private final float[] toKey;
        private final float[] toValue;
        private final float[] fromHeads;
        private final float[] feedForwardNorm;
        private final float[] gate;
        private final float[] up;
        private final float[] down;
        private final List<float[]> cachedKeys = new ArrayList<>();
        private final List<float[]> cachedValues = new ArrayList<>();

        Layer(Checkpoint checkpoint, int index) {
            String prefix = "model.layers." + index + ".";
            attentionNorm = checkpoint.weight(prefix + "input_layernorm");
            toQuery = checkpoint.weight(prefix + "self_attn.q_proj");
            toKey = checkpoint.weight(prefix + "self_attn.k_proj");
            toValue = checkpoint.weight(prefix + "self_attn.v_proj");
            fromHeads = checkpoint.weight(prefix + "self_attn.o_proj");
            feedForwardNorm = checkpoint.weight(prefix + "post_attention_layernorm");
            gate = checkpoint.weight(prefix + "mlp.gate_proj");
            up = checkpoint.weight(prefix + "mlp.up_proj");
            boolean isMixedUp = FAULT.equals("weights") && index == 1;
            down = checkpoint.weight((isMixedUp ? "model.layers.0." : prefix) + "mlp.down_proj");
        }

        float[] forward(float[] state, int position) {
            float[] attended = add(state, attend(normalise(state, attentionNorm), position));
            return add(attended, feedForward(normalise(attended, feedForwardNorm)));
        }

        private float[] attend(float[] x, int position) {
            float[] query = rotate(multiply(toQuery, x), position);
            cachedKeys.add(rotate(multiply(toKey, x), position));
            cachedValues.add(multiply(toValue, x));
            float[] mixed = new float[width];
            for (int head = 0; head < heads; head++) {
                int own = head * headSize;
                int shared = head / (heads / keyHeads) * headSize;
                float[] scores = new float[position + 1];
                for (int past = 0; past <= position; past++) {
                    scores[past] =
                            dot(query, own, cachedKeys.get(past), shared, headSize) / (float) Math.sqrt(headSize);
                }
                softmax(scores);
                for (int past = 0; past <= position; past++) {
                    for (int at = 0; at < headSize; at++) {
                        mixed[own + at] += scores[past] * cachedValues.get(past)[shared + at];
                    }
                }
            }
            return multiply(fromHeads, mixed);
        }

        private float[] feedForward(float[] x) {
            float[] gates = multiply(gate, x);
            float[] hidden = multiply(up, x);
            for (int at = 0; at < hidden.length; at++) {
                hidden[at] *= gates[at] / (1 + (float) Math.exp(-gates[at]));
            }
            return multiply(down, hidden);
        }
    }

    /** Safetensors pair a head's two halves. Code that was written for GGUF files pairs neighbours. */
    private float[] rotate(float[] x, int position) {
        boolean pairsNeighbours = FAULT.equals("pairing");
        float[] rotated = new float[x.length];
        for (int pair = 0; pair < headSize / 2; pair++) {
            double angle = position * Math.pow(rotaryBase, -2.0 * pair / headSize);
            float cos = (float) Math.cos(angle);
            float sin = (float) Math.sin(angle);
            for (int start = 0; start < x.length; start += headSize) {
                int first = start + (pairsNeighbours ? 2 * pair : pair);
                int second = first + (pairsNeighbours ? 1 : headSize / 2);
                rotated[first] = x[first] * cos - x[second] * sin;
                rotated[second] = x[first] * sin + x[second] * cos;
            }
        }
        return rotated;
    }

    private float[] normalise(float[] x, float[] weight) {
        float rms = (float) Math.sqrt(dot(x, 0, x, 0, width) / width + epsilon);
        float[] normal = new float[width];
        for (int at = 0; at < width; at++) {
            normal[at] = x[at] / rms * weight[at];
        }
        return normal;
    }

    private static void softmax(float[] scores) {
        float largest = Float.NEGATIVE_INFINITY;
        for (float score : scores) {
            largest = Math.max(largest, score);
        }
        float sum = 0;
        for (int at = 0; at < scores.length; at++) {
            scores[at] = (float) Math.exp(scores[at] - largest);
            sum += scores[at];
        }
        for (int at = 0; at < scores.length; at++) {
            scores[at] /= sum;
        }
    }

    private static float[] multiply(float[] matrix, float[] x) {
        float[] product = new float[matrix.length / x.length];
        for (int row = 0; row < product.length; row++) {
            product[row] = dot(matrix, row * x.length, x, 0, x.length);
        }
        return product;
    }

    private static float dot(float[] a, int fromA, float[] b, int fromB, int length) {
        float sum = 0;
        for (int at = 0; at < length; at++) {
            sum += a[fromA + at] * b[fromB + at];
        }
        return sum;
    }

    private static float[] add(float[] a, float[] b) {
        float[] sum = new float[a.length];
        for (int at = 0; at < sum.length; at++) {
            sum[at] = a[at] + b[at];
        }
        return sum;
    }
}
