package pairs;

import java.util.Arrays;
import java.util.List;
import org.apache.lucene.util.VectorUtil;

/** A small decoder with RMS norms, causal attention and a SiLU feed-forward block, which returns logits. */
final class HeldOutDecoder {
    private static final int LAYERS = 2;
    private static final int WIDTH = 32;
    private static final int HEAD_WIDTH = 8;
    private static final int HIDDEN = 64;
    private static final int TOKENS = 12;
    private static final int VOCABULARY = 40;

    // The places of a layer's matrices.
    private static final int QUERY = 0;
    private static final int KEY = 1;
    private static final int VALUE = 2;
    private static final int OUTPUT = 3;
    private static final int UP = 4;
    private static final int DOWN = 5;

    private HeldOutDecoder() {}

    static List<Pair> pairs(Data data) {
        float[][] embedded = Data.floats(data.matrix(TOKENS, WIDTH, 0, 1));
        float[][][][] layers = new float[LAYERS][][][];
        Arrays.setAll(layers, i -> new float[][][] {
            weights(data, WIDTH, WIDTH), weights(data, WIDTH, WIDTH), weights(data, WIDTH, WIDTH),
            weights(data, WIDTH, WIDTH), weights(data, HIDDEN, WIDTH), weights(data, WIDTH, HIDDEN)
        });
        float[][] head = weights(data, VOCABULARY, WIDTH);
        return List.of(new Pair(
                "decoders: Lucene float two layers with a cache",
                () -> cached(embedded, layers, head),
                () -> uncached(embedded, layers, head)));
    }

    private static float[][] weights(Data data, int rows, int columns) {
        return Data.floats(data.matrix(rows, columns, 0, 1 / Math.sqrt(columns)));
    }

    /** Token by token, on Lucene's dot product. */
    private static float[][] cached(float[][] embedded, float[][][][] layers, float[][] head) {
        Operations lucene = new Operations(VectorUtil::dotProduct);
        float[][][] keys = new float[LAYERS][TOKENS][];
        float[][][] values = new float[LAYERS][TOKENS][];
        float[][] logits = new float[TOKENS][];
        for (int token = 0; token < TOKENS; token++) {
            float[] state = embedded[token];
            for (int layer = 0; layer < LAYERS; layer++) {
                float[] normed = lucene.norm(state);
                keys[layer][token] = lucene.project(layers[layer][KEY], normed);
                values[layer][token] = lucene.project(layers[layer][VALUE], normed);
                state = lucene.block(layers[layer], state, keys[layer], values[layer], token + 1);
            }
            logits[token] = lucene.project(head, lucene.norm(state));
        }
        return logits;
    }

    /** The whole sequence layer by layer, on a plain loop. */
    private static float[][] uncached(float[][] embedded, float[][][][] layers, float[][] head) {
        Operations plain = new Operations(HeldOutDecoder::dot);
        float[][] states = embedded.clone();
        for (float[][][] layer : layers) {
            float[][] keys = plain.projectAll(layer[KEY], states);
            float[][] values = plain.projectAll(layer[VALUE], states);
            for (int token = 0; token < TOKENS; token++) {
                states[token] = plain.block(layer, states[token], keys, values, token + 1);
            }
        }
        return plain.projectAll(head, states);
    }

    private static float dot(float[] left, float[] right) {
        float sum = 0;
        for (int i = 0; i < left.length; i++) {
            sum += left[i] * right[i];
        }
        return sum;
    }

    private interface DotProduct {
        float of(float[] left, float[] right);
    }

    private record Operations(DotProduct dot) {
        float[] norm(float[] state) {
            float scale = 1 / (float) Math.sqrt(dot.of(state, state) / WIDTH + 1e-5f);
            float[] normed = new float[WIDTH];
            for (int i = 0; i < WIDTH; i++) {
                normed[i] = state[i] * scale;
            }
            return normed;
        }

        float[] project(float[][] matrix, float[] vector) {
            float[] result = new float[matrix.length];
            for (int i = 0; i < result.length; i++) {
                result[i] = dot.of(matrix[i], vector);
            }
            return result;
        }

        float[][] projectAll(float[][] matrix, float[][] states) {
            return Arrays.stream(states)
                    .map(state -> project(matrix, norm(state)))
                    .toArray(float[][]::new);
        }

        float[] block(float[][][] layer, float[] state, float[][] keys, float[][] values, int visible) {
            float[] next = project(layer[OUTPUT], attend(project(layer[QUERY], norm(state)), keys, values, visible));
            VectorUtil.add(next, state);
            float[] hidden = project(layer[UP], norm(next));
            for (int i = 0; i < HIDDEN; i++) {
                hidden[i] /= 1 + (float) Math.exp(-hidden[i]);
            }
            VectorUtil.add(next, project(layer[DOWN], hidden));
            return next;
        }

        float[] attend(float[] query, float[][] keys, float[][] values, int visible) {
            float[] mixed = new float[WIDTH];
            for (int start = 0; start < WIDTH; start += HEAD_WIDTH) {
                int end = start + HEAD_WIDTH;
                float[] part = Arrays.copyOfRange(query, start, end);
                float[] scores = new float[visible];
                float highest = Float.NEGATIVE_INFINITY;
                for (int token = 0; token < visible; token++) {
                    scores[token] =
                            dot.of(part, Arrays.copyOfRange(keys[token], start, end)) / (float) Math.sqrt(HEAD_WIDTH);
                    highest = Math.max(highest, scores[token]);
                }
                float total = 0;
                for (int token = 0; token < visible; token++) {
                    scores[token] = (float) Math.exp(scores[token] - highest);
                    total += scores[token];
                }
                for (int token = 0; token < visible; token++) {
                    for (int i = start; i < end; i++) {
                        mixed[i] += scores[token] / total * values[token][i];
                    }
                }
            }
            return mixed;
        }
    }
}
