package dev.gemmguard.accuracy.internal;

import dev.gemmguard.internal.RowSums;
import dev.gemmguard.operation.internal.Attention;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Some queries of one head: their results, and the variance of an honest kernel's error. An error e in a score moves the
 * result o by p e (V - o), where p is that key's weight; docs/layers.md gives the model.
 */
final class AttentionBlock {

    /** Masks use -10000 and less in place of minus infinity, and bfloat16 holds that as -9984. */
    private static final double MASKED_OUT = -9000;

    private final AttentionOracle oracle;
    private final AttentionOracle.Pass pass;
    private final Recipe mode;
    private final Multiplier multiplier;
    private final int part;
    private final int[] queries;
    private final int keys;
    private final Dense v;
    private final double[] weights;
    private final double[] ofScores;
    private final double[] ofScoresAndWeights;
    private final BitSet padding = new BitSet();
    private final List<SoftmaxRow.Totals> totals;

    AttentionBlock(AttentionOracle oracle, AttentionOracle.Pass pass, int part, int[] queries) {
        this.oracle = oracle;
        this.pass = pass;
        this.part = part;
        this.queries = queries;
        mode = pass.mode();
        multiplier = Multiplier.of(oracle.window());
        Attention layer = oracle.layer;
        keys = Math.max(1, layer.visible(queries[queries.length - 1], layer.causal()));
        int[] seen = IntStream.range(0, keys).toArray();
        Dense q = oracle.rows(0, part, queries);
        Dense k = oracle.rows(1, layer.keyPart(part), seen).transposed();
        v = oracle.rows(2, layer.keyPart(part), seen)
                .selectColumns(oracle.window().columns());
        weights = multiplier.wide(q, RowMap.NONE, k, RowMap.NONE);
        ofScores = multiplier.wide(q, RowMap.SQUARE, k, RowMap.SQUARE);
        ofScoresAndWeights = new double[weights.length];
        Residual ofQ = new Residual(mode.a(), pass.truncation());
        Residual ofK = new Residual(mode.b(), pass.truncation());
        if (ofQ.changes(q)) {
            RowSums.addOne(
                    ofScoresAndWeights,
                    1,
                    multiplier.wide(q, row -> RowMap.SQUARE.apply(ofQ.replace(row)), k, RowMap.SQUARE));
        }
        if (ofK.changes(k)) {
            RowSums.addOne(
                    ofScoresAndWeights,
                    1,
                    multiplier.wide(q, RowMap.SQUARE, k, row -> RowMap.SQUARE.apply(ofK.replace(row))));
        }
        SoftmaxRow softmax = new SoftmaxRow(layer, keys, mode, pass.truncation());
        totals = IntStream.range(0, queries.length)
                .mapToObj(row -> softmax(row, softmax))
                .toList();
    }

    /** Turns a row's products into weights, and its sums of squares and of residuals into the weights' variances. */
    private SoftmaxRow.Totals softmax(int row, SoftmaxRow softmax) {
        Attention layer = oracle.layer;
        int visible = Math.min(keys, layer.visible(queries[row], layer.causal()));
        if (layer.mask().isPresent()) {
            Arrays.setAll(softmax.added, layer.masking(oracle.inputs, part, queries[row]));
            double largest = Arrays.stream(softmax.added, 0, visible).max().orElse(0);
            padding.set(row, Double.isFinite(largest) && largest <= MASKED_OUT);
        } else {
            Arrays.fill(softmax.added, 0, visible, 0);
        }
        Arrays.fill(softmax.added, visible, keys, Double.NEGATIVE_INFINITY);
        System.arraycopy(weights, row * keys, softmax.weights, 0, keys);
        System.arraycopy(ofScores, row * keys, softmax.ofScores, 0, keys);
        System.arraycopy(ofScoresAndWeights, row * keys, softmax.ofScoresAndWeights, 0, keys);
        SoftmaxRow.Totals sums = softmax.compute();
        System.arraycopy(softmax.weights, 0, weights, row * keys, keys);
        System.arraycopy(softmax.ofScores, 0, ofScores, row * keys, keys);
        System.arraycopy(softmax.ofScoresAndWeights, 0, ofScoresAndWeights, row * keys, keys);
        return sums;
    }

    private double[] timesValues(double[] matrix, RowMap ofMatrix, RowMap ofValues) {
        return multiplier.wide(Dense.wrap(queries.length, keys, matrix), ofMatrix, v, ofValues);
    }

    void writeTo(int start) {
        double toUnits = 1 / oracle.unit();
        RowMap scaled = row -> {
            for (int j = 0; j < row.length; j++) {
                row[j] *= toUnits;
            }
        };
        RowMap squared = row -> RowMap.square(row, toUnits);
        double[] results = timesValues(weights, RowMap.NONE, RowMap.NONE);
        double[] squares = timesValues(weights, RowMap.SQUARE, squared);
        double[] spread = timesValues(ofScoresAndWeights, RowMap.NONE, squared);
        double[] centre = timesValues(ofScores, RowMap.NONE, scaled);
        Residual ofV = new Residual(mode.b(), pass.truncation());
        if (ofV.changes(v)) {
            RowSums.addOne(spread, 1, timesValues(weights, RowMap.SQUARE, row -> squared.apply(ofV.replace(row))));
        }
        for (int row = 0; row < queries.length; row++) {
            double scoreVariance = totals.get(row).scoreVariance();
            double concentration = totals.get(row).concentration();
            ErrorModel sums =
                    new ErrorModel(mode, totals.get(row).keys() + 4, pass.truncation(), mode.isWide(), oracle.unit());
            if (concentration == 0) {
                synchronized (pass.unseeing()) {
                    pass.unseeing().set(start / v.columns() + row);
                }
            }
            if (padding.get(row)) {
                synchronized (pass.padding()) {
                    pass.padding().set(start / v.columns() + row);
                }
                Arrays.fill(results, row * v.columns(), (row + 1) * v.columns(), Double.NaN);
            }
            for (int at = row * v.columns(); at < (row + 1) * v.columns(); at++) {
                double o = results[at] * toUnits;
                double coherence =
                        squares[at] > 0 ? Math.min(1, Math.abs(o) / Math.sqrt(squares[at] / concentration)) : 0;
                Noise adding =
                        sums.noise(o, squares[at] + o * o, sums.usualInputVariance(squares[at] + o * o), coherence);
                pass.values()[start + at] = results[at];
                pass.squares()[start + at] = squares[at];
                pass.variances()[start + at] =
                        Math.max(0, spread[at] - 2 * o * centre[at] + o * o * scoreVariance) + adding.sums();
                pass.drifts()[start + at] = adding.drift();
            }
        }
    }
}
