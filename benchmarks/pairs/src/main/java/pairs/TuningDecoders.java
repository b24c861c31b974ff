package pairs;

import java.util.Arrays;
import java.util.List;
import org.ejml.data.DMatrixRMaj;
import org.ejml.data.FMatrixRMaj;
import org.ejml.dense.row.CommonOps_DDRM;
import org.ejml.dense.row.CommonOps_FDRM;

/** Held-out pairs of pre-norm transformer decoders, token by token with a key-value cache and at once without. */
final class TuningDecoders {
    private static final int WIDTH = 32;
    private static final int HIDDEN = 64;
    private static final int HEAD = 8;
    private static final int QUERY = 0;
    private static final int KEY = 1;
    private static final int VALUE = 2;
    private static final int OUTPUT = 3;
    private static final int UP = 4;
    private static final int DOWN = 5;

    private TuningDecoders() {}

    static List<Pair> pairs(Data data) {
        double[][] tokens = data.matrix(12, WIDTH, 0, 1);
        double[][][][] layers = {layer(data), layer(data), layer(data)};
        float[][] floatTokens = Data.floats(data.matrix(16, WIDTH, 0, 1));
        float[][][][] floatLayers = {floatLayer(data), floatLayer(data)};
        return List.of(
                new Pair(
                        "decoders: EJML three layers with a cache",
                        () -> DoubleDecoder.cached(tokens, layers),
                        () -> DoubleDecoder.uncached(tokens, layers)),
                new Pair(
                        "decoders: EJML float two layers with a cache",
                        () -> FloatDecoder.cached(floatTokens, floatLayers),
                        () -> FloatDecoder.uncached(floatTokens, floatLayers)));
    }

    /** Each matrix has one row for each of its outputs. */
    private static double[][][] layer(Data data) {
        double[][][] weights = new double[DOWN + 1][][];
        for (int role = QUERY; role <= DOWN; role++) {
            int inputs = role == DOWN ? HIDDEN : WIDTH;
            weights[role] = data.matrix(role == UP ? HIDDEN : WIDTH, inputs, 0, 1 / Math.sqrt(inputs));
        }
        return weights;
    }

    private static float[][][] floatLayer(Data data) {
        return Arrays.stream(layer(data)).map(Data::floats).toArray(float[][][]::new);
    }

    private static final class DoubleDecoder {
        private DoubleDecoder() {}

        static double[] cached(double[][] tokens, double[][][][] layers) {
            DMatrixRMaj outputs = new DMatrixRMaj(tokens.length, WIDTH);
            double[][][] keys = new double[layers.length][tokens.length][];
            double[][][] values = new double[layers.length][tokens.length][];
            for (int t = 0; t < tokens.length; t++) {
                DMatrixRMaj state = new DMatrixRMaj(1, WIDTH, true, tokens[t]);
                for (int l = 0; l < layers.length; l++) {
                    DMatrixRMaj normed = rmsNorm(state);
                    keys[l][t] = project(normed, layers[l][KEY]).data;
                    values[l][t] = project(normed, layers[l][VALUE]).data;
                    DMatrixRMaj pastKeys = new DMatrixRMaj(Arrays.copyOf(keys[l], t + 1));
                    DMatrixRMaj pastValues = new DMatrixRMaj(Arrays.copyOf(values[l], t + 1));
                    finishLayer(state, attend(project(normed, layers[l][QUERY]), pastKeys, pastValues), layers[l]);
                }
                CommonOps_DDRM.insert(state, outputs, t, 0);
            }
            return outputs.data;
        }

        static double[] uncached(double[][] tokens, double[][][][] layers) {
            DMatrixRMaj state = new DMatrixRMaj(tokens);
            for (double[][][] layer : layers) {
                DMatrixRMaj normed = rmsNorm(state);
                DMatrixRMaj attended = attend(
                        project(normed, layer[QUERY]), project(normed, layer[KEY]), project(normed, layer[VALUE]));
                finishLayer(state, attended, layer);
            }
            return state.data;
        }

        private static DMatrixRMaj project(DMatrixRMaj rows, double[][] weights) {
            if (rows.numRows == 1) {
                DMatrixRMaj column = CommonOps_DDRM.mult(new DMatrixRMaj(weights), new DMatrixRMaj(rows.data), null);
                return DMatrixRMaj.wrap(1, weights.length, column.data);
            }
            return CommonOps_DDRM.multTransB(rows, new DMatrixRMaj(weights), null);
        }

        private static DMatrixRMaj rmsNorm(DMatrixRMaj rows) {
            DMatrixRMaj normed = rows.copy();
            for (int i = 0; i < rows.numRows; i++) {
                double squares = 0;
                for (int j = 0; j < WIDTH; j++) {
                    squares += rows.get(i, j) * rows.get(i, j);
                }
                double scale = 1 / Math.sqrt(squares / WIDTH + 1e-5);
                for (int j = 0; j < WIDTH; j++) {
                    normed.set(i, j, rows.get(i, j) * scale);
                }
            }
            return normed;
        }

        /** Causal attention, in which the queries belong to the last positions of the keys. */
        private static DMatrixRMaj attend(DMatrixRMaj queries, DMatrixRMaj keys, DMatrixRMaj values) {
            DMatrixRMaj attended = new DMatrixRMaj(queries.numRows, WIDTH);
            for (int start = 0; start < WIDTH; start += HEAD) {
                DMatrixRMaj scores = CommonOps_DDRM.multTransB(head(queries, start), head(keys, start), null);
                CommonOps_DDRM.scale(1 / Math.sqrt(HEAD), scores);
                DMatrixRMaj shares = new DMatrixRMaj(scores.numRows, scores.numCols);
                for (int i = 0; i < scores.numRows; i++) {
                    int visible = keys.numRows - queries.numRows + i + 1;
                    double largest = scores.get(i, 0);
                    for (int j = 1; j < visible; j++) {
                        largest = Math.max(largest, scores.get(i, j));
                    }
                    double sum = 0;
                    for (int j = 0; j < visible; j++) {
                        shares.set(i, j, Math.exp(scores.get(i, j) - largest));
                        sum += shares.get(i, j);
                    }
                    for (int j = 0; j < visible; j++) {
                        shares.set(i, j, shares.get(i, j) / sum);
                    }
                }
                CommonOps_DDRM.insert(CommonOps_DDRM.mult(shares, head(values, start), null), attended, 0, start);
            }
            return attended;
        }

        private static DMatrixRMaj head(DMatrixRMaj rows, int start) {
            return CommonOps_DDRM.extract(rows, 0, rows.numRows, start, start + HEAD);
        }

        /** Adds the attention's output and then a SiLU feed-forward block to the state. */
        private static void finishLayer(DMatrixRMaj state, DMatrixRMaj attended, double[][][] layer) {
            CommonOps_DDRM.addEquals(state, project(attended, layer[OUTPUT]));
            DMatrixRMaj hidden = project(rmsNorm(state), layer[UP]);
            for (int i = 0; i < hidden.data.length; i++) {
                hidden.data[i] /= 1 + Math.exp(-hidden.data[i]);
            }
            CommonOps_DDRM.addEquals(state, project(hidden, layer[DOWN]));
        }
    }

    private static final class FloatDecoder {
        private FloatDecoder() {}

        static float[] cached(float[][] tokens, float[][][][] layers) {
            FMatrixRMaj outputs = new FMatrixRMaj(tokens.length, WIDTH);
            float[][][] keys = new float[layers.length][tokens.length][];
            float[][][] values = new float[layers.length][tokens.length][];
            for (int t = 0; t < tokens.length; t++) {
                FMatrixRMaj state = new FMatrixRMaj(1, WIDTH, true, tokens[t]);
                for (int l = 0; l < layers.length; l++) {
                    FMatrixRMaj normed = rmsNorm(state);
                    keys[l][t] = project(normed, layers[l][KEY]).data;
                    values[l][t] = project(normed, layers[l][VALUE]).data;
                    FMatrixRMaj pastKeys = new FMatrixRMaj(Arrays.copyOf(keys[l], t + 1));
                    FMatrixRMaj pastValues = new FMatrixRMaj(Arrays.copyOf(values[l], t + 1));
                    finishLayer(state, attend(project(normed, layers[l][QUERY]), pastKeys, pastValues), layers[l]);
                }
                CommonOps_FDRM.insert(state, outputs, t, 0);
            }
            return outputs.data;
        }

        static float[] uncached(float[][] tokens, float[][][][] layers) {
            FMatrixRMaj state = new FMatrixRMaj(tokens);
            for (float[][][] layer : layers) {
                FMatrixRMaj normed = rmsNorm(state);
                FMatrixRMaj attended = attend(
                        project(normed, layer[QUERY]), project(normed, layer[KEY]), project(normed, layer[VALUE]));
                finishLayer(state, attended, layer);
            }
            return state.data;
        }

        private static FMatrixRMaj project(FMatrixRMaj rows, float[][] weights) {
            if (rows.numRows == 1) {
                FMatrixRMaj column = CommonOps_FDRM.mult(new FMatrixRMaj(weights), new FMatrixRMaj(rows.data), null);
                return FMatrixRMaj.wrap(1, weights.length, column.data);
            }
            return CommonOps_FDRM.multTransB(rows, new FMatrixRMaj(weights), null);
        }

        private static FMatrixRMaj rmsNorm(FMatrixRMaj rows) {
            FMatrixRMaj normed = rows.copy();
            for (int i = 0; i < rows.numRows; i++) {
                float squares = 0;
                for (int j = 0; j < WIDTH; j++) {
                    squares += rows.get(i, j) * rows.get(i, j);
                }
                float scale = 1 / (float) Math.sqrt(squares / WIDTH + 1e-5f);
                for (int j = 0; j < WIDTH; j++) {
                    normed.set(i, j, rows.get(i, j) * scale);
                }
            }
            return normed;
        }

        /** Causal attention, in which the queries belong to the last positions of the keys. */
        private static FMatrixRMaj attend(FMatrixRMaj queries, FMatrixRMaj keys, FMatrixRMaj values) {
            FMatrixRMaj attended = new FMatrixRMaj(queries.numRows, WIDTH);
            for (int start = 0; start < WIDTH; start += HEAD) {
                FMatrixRMaj scores = CommonOps_FDRM.multTransB(head(queries, start), head(keys, start), null);
                CommonOps_FDRM.scale(1 / (float) Math.sqrt(HEAD), scores);
                FMatrixRMaj shares = new FMatrixRMaj(scores.numRows, scores.numCols);
                for (int i = 0; i < scores.numRows; i++) {
                    int visible = keys.numRows - queries.numRows + i + 1;
                    float largest = scores.get(i, 0);
                    for (int j = 1; j < visible; j++) {
                        largest = Math.max(largest, scores.get(i, j));
                    }
                    float sum = 0;
                    for (int j = 0; j < visible; j++) {
                        shares.set(i, j, (float) Math.exp(scores.get(i, j) - largest));
                        sum += shares.get(i, j);
                    }
                    for (int j = 0; j < visible; j++) {
                        shares.set(i, j, shares.get(i, j) / sum);
                    }
                }
                CommonOps_FDRM.insert(CommonOps_FDRM.mult(shares, head(values, start), null), attended, 0, start);
            }
            return attended;
        }

        private static FMatrixRMaj head(FMatrixRMaj rows, int start) {
            return CommonOps_FDRM.extract(rows, 0, rows.numRows, start, start + HEAD);
        }

        /** Adds the attention's output and then a SiLU feed-forward block to the state. */
        private static void finishLayer(FMatrixRMaj state, FMatrixRMaj attended, float[][][] layer) {
            CommonOps_FDRM.addEquals(state, project(attended, layer[OUTPUT]));
            FMatrixRMaj hidden = project(rmsNorm(state), layer[UP]);
            for (int i = 0; i < hidden.data.length; i++) {
                hidden.data[i] /= 1 + (float) Math.exp(-hidden.data[i]);
            }
            CommonOps_FDRM.addEquals(state, project(hidden, layer[DOWN]));
        }
    }
}
