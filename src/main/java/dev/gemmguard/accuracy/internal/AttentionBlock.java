package dev.gemmguard.accuracy.internal;

import dev.gemmguard.accuracy.internal.Float64Product.RowMap;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.operation.internal.Attention;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Optional;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/**
 * Some queries of one head: their results, and the variance of an honest kernel's error. An error e in a score moves the
 * result o by p e (V - o), where p is that key's weight; docs/layers.md gives the model.
 */
final class AttentionBlock {
    /** Times the roundoff: what the exponentials of libraries and cards are off by. */
    private static final double EXPONENTIAL = 3;

    /** An error in a score as large as this already moves its weight anywhere. */
    private static final double LARGEST_SCORE_VARIANCE = 4;

    /** Smaller weights count for nothing, and their squares would be subnormal, which is slow. */
    private static final double NEGLIGIBLE = 1e-100;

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
        ofScores = multiplier.wide(q, AttentionBlock::square, k, AttentionBlock::square);
        ofScoresAndWeights = new double[weights.length];
        Residual ofQ = new Residual(mode.a(), pass.truncation());
        Residual ofK = new Residual(mode.b(), pass.truncation());
        if (ofQ.changes(q)) {
            RowSums.addOne(
                    ofScoresAndWeights,
                    1,
                    multiplier.wide(q, row -> square(ofQ.replace(row)), k, AttentionBlock::square));
        }
        if (ofK.changes(k)) {
            RowSums.addOne(
                    ofScoresAndWeights,
                    1,
                    multiplier.wide(q, AttentionBlock::square, k, row -> square(ofK.replace(row))));
        }
        IntStream.range(0, queries.length).forEach(this::softmax);
    }

    private static void square(double[] row) {
        for (int j = 0; j < row.length; j++) {
            row[j] *= row[j];
        }
    }

    /** Turns a row's products into weights, and its sums of squares and of residuals into the weights' variances. */
    private void softmax(int row) {
        Attention layer = oracle.layer;
        double factor = layer.factor();
        IntToDoubleFunction mask = layer.masking(oracle.inputs, part, queries[row]);
        int visible = layer.visible(queries[row], layer.causal());
        ErrorModel dot = new ErrorModel(
                mode.withOutput(mode.storage()).withSums(mode.accumulator(), mode.promote(), Optional.empty()),
                layer.size(),
                pass.truncation(),
                mode.isWide(),
                1);
        double stored = mode.scores()
                .map(format -> Math.pow(ErrorModel.ROUNDING * format.unitRoundoff(), 2))
                .orElse(0.0);
        // Unfused kernels scale Q and K first, and round them again. So do those that convert to TF32 inside the
        // product.
        double rescaled = 2 * stored + (mode.a().format() == FloatFormat.TF32 ? dot.usualInputVariance(0.5) : 0);
        double perScore = Math.pow(dot.noise(1, 0, 0, 1).scale(), 2) + 2 * stored;
        double perSquares = Math.pow(dot.noise(0, 1, 0, 0).scale(), 2)
                + rescaled
                + Math.pow(mode.storage().unitRoundoff(), 2);
        double roundoff = Math.pow(mode.storage().unitRoundoff(), 2);
        int start = row * keys;
        double largest = Double.NEGATIVE_INFINITY;
        double largestAdded = Double.NEGATIVE_INFINITY;
        for (int key = 0, at = start; key < keys; key++, at++) {
            double product = weights[at] * factor;
            double added = key < visible ? mask.applyAsDouble(key) : Double.NEGATIVE_INFINITY;
            weights[at] = added == Double.NEGATIVE_INFINITY ? added : product + added;
            ofScores[at] = perScore * product * product
                    + (perSquares * ofScores[at] + ofScoresAndWeights[at]) * factor * factor
                    + (roundoff + stored) * weights[at] * weights[at];
            largest = Math.max(largest, weights[at]);
            largestAdded = Math.max(largestAdded, added);
        }
        padding.set(row, Double.isFinite(largestAdded) && largestAdded <= MASKED_OUT);
        double total = 0;
        for (int at = start; at < start + keys; at++) {
            weights[at] = weights[at] == Double.NEGATIVE_INFINITY ? 0 : Math.exp(weights[at] - largest);
            total += weights[at];
        }
        FloatFormat narrow = mode.a().terms() > 1 ? mode.storage() : mode.a().format();
        double ofWeight = Math.pow(
                        ErrorModel.ROUNDING
                                * ErrorModel.roundoff(mode.a(), pass.truncation())
                                * (pass.truncation() ? 2 : 1),
                        2)
                + stored;
        for (int at = start; at < start + keys; at++) {
            double weight = weights[at] < NEGLIGIBLE ? 0 : weights[at] / total;
            double lost = Math.min(weight, narrow.minSubnormal() / 3);
            weights[at] = weight;
            ofScores[at] = weight == 0
                    ? 0
                    : weight
                            * weight
                            * Math.min(
                                    LARGEST_SCORE_VARIANCE,
                                    ofScores[at] + roundoff * (largest * largest + EXPONENTIAL * EXPONENTIAL));
            ofScoresAndWeights[at] = ofScores[at] + ofWeight * weight * weight + lost * lost;
        }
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
        RowMap squared = row -> {
            scaled.apply(row);
            square(row);
        };
        double[] results = timesValues(weights, RowMap.NONE, RowMap.NONE);
        double[] squares = timesValues(weights, AttentionBlock::square, squared);
        double[] spread = timesValues(ofScoresAndWeights, RowMap.NONE, squared);
        double[] centre = timesValues(ofScores, RowMap.NONE, scaled);
        Residual ofV = new Residual(mode.b(), pass.truncation());
        if (ofV.changes(v)) {
            RowSums.addOne(
                    spread, 1, timesValues(weights, AttentionBlock::square, row -> squared.apply(ofV.replace(row))));
        }
        for (int row = 0; row < queries.length; row++) {
            double scoreVariance = 0;
            double concentration = 0;
            int steps = 4;
            for (int at = row * keys; at < (row + 1) * keys; at++) {
                scoreVariance += ofScores[at];
                concentration += weights[at] * weights[at];
                steps += weights[at] != 0 ? 1 : 0;
            }
            ErrorModel sums = new ErrorModel(mode, steps, pass.truncation(), mode.isWide(), oracle.unit());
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
