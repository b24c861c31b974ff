package dev.gemmguard.accuracy.internal.attention;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.operation.internal.attention.Attention;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import java.util.Optional;

/**
 * One query's weights, with their variances in an honest kernel. The arrays are used again for each query, and all loops but
 * the exponential's vectorise.
 */
final class SoftmaxRow {
    /** Times the roundoff: what the exponentials of libraries and cards are off by. */
    private static final double EXPONENTIAL = 3;

    /** Times the roundoff: what a soft cap's division, tanh and product are off by together. */
    private static final double SOFT_CAP = 3;

    /** An error in a score as large as this already moves its weight anywhere. */
    private static final double LARGEST_SCORE_VARIANCE = 4;

    /** Smaller weights count for nothing, and their squares would be subnormal, which is slow. */
    private static final double NEGLIGIBLE = 1e-100;

    /** Takes the products of Q and K, and gives the weights. */
    final double[] weights;

    /** Takes their sums of squares, and gives the weights' variances from the scores' errors. */
    final double[] ofScores;

    /** Takes their variances from rounding Q and K, and gives the weights' whole variances. */
    final double[] ofScoresAndWeights;

    /** What the mask adds to each score. */
    final double[] added;

    /**
     * What a row adds up to.
     *
     * @param scoreVariance the sum of {@link #ofScores}, with the sink's
     * @param concentration the sum of the weights' squares
     * @param keys the count of weights that are not zero
     */
    record Totals(double scoreVariance, double concentration, int keys, boolean seesNoKey) {}

    private final double factor;
    private final double cap;
    private final double sink;
    private final double roundoff;
    private final double approximation;
    private final double stored;
    private final double perScore;
    private final double perSquares;
    private final double ofWeight;
    private final double underflow;
    private final boolean scalesWeights;

    SoftmaxRow(Attention layer, int keys, double sink, Recipe mode, boolean truncation) {
        weights = new double[keys];
        ofScores = new double[keys];
        ofScoresAndWeights = new double[keys];
        added = new double[keys];
        factor = layer.factor();
        cap = layer.cap();
        this.sink = sink;
        int functionBits = mode.steps().functionBits();
        approximation = functionBits == 0 ? 0 : Math.pow(Math.scalb(0.5, -functionBits), 2);
        roundoff = Math.pow(mode.storage().unitRoundoff(), 2);
        stored = AttentionOracle.storedScores(mode)
                .map(format -> Math.pow(ErrorModel.ROUNDING * format.unitRoundoff(), 2))
                .orElse(0.0);
        ErrorModel dot = new ErrorModel(
                mode.withOutput(mode.storage()).withSums(mode.accumulator(), mode.promote(), Optional.empty()),
                layer.size(),
                truncation,
                mode.isWide(),
                1);
        // Unfused kernels scale Q and K first, and round them again. So do those that convert to TF32 on the way.
        double rescaled = 2 * stored
                + dot.usualInputVariance(
                        mode.algorithm() == Recipe.Algorithm.PRESCALED
                                ? 1
                                : mode.a().format() == FloatFormat.TF32 ? 0.5 : 0);
        perScore = Math.pow(dot.noise(1, 0, 0, 1).scale(), 2) + 2 * stored;
        perSquares = Math.pow(dot.noise(0, 1, 0, 0).scale(), 2) + rescaled + roundoff;
        ofWeight = Math.pow(ErrorModel.ROUNDING * ErrorModel.roundoff(mode.a(), truncation) * (truncation ? 2 : 1), 2)
                + stored;
        underflow = (mode.a().terms() > 1 ? mode.storage() : mode.a().format()).minSubnormal() / 3;
        scalesWeights = mode.a().format().width() == 8;
    }

    Totals compute() {
        scale(weights, ofScores, ofScoresAndWeights, factor, perScore, perSquares);
        if (cap > 0) {
            applyCap();
        }
        mask(weights, ofScores, added, roundoff + stored);
        double largestOfKeys = largestScore();
        double largest = Math.max(largestOfKeys, sink);
        double ofSink = sink == Double.NEGATIVE_INFINITY ? 0 : Math.exp(sink - largest);
        // The largest score has the weight 1, so the sum is below that only where there is no score at all.
        double total = Math.max(1, exponentiate(largest) + ofSink);
        divide(weights, total);
        double ofExponential = roundoff * (largest * largest + EXPONENTIAL * EXPONENTIAL) + approximation;
        weigh(weights, ofScores, ofExponential);
        // FP8 weights are rounded before they are divided, or nearly all would be lost.
        addRoundings(weights, ofScores, ofScoresAndWeights, ofWeight, scalesWeights ? underflow / total : underflow);
        double sinkVariance = ofSink == 0
                ? 0
                : Math.pow(ofSink / total, 2)
                        * Math.min(LARGEST_SCORE_VARIANCE, (roundoff + stored) * sink * sink + ofExponential);
        return totals(sinkVariance, largestOfKeys == Double.NEGATIVE_INFINITY);
    }

    /** A score's error so far shrinks by the slope of tanh. The cap's own three steps add theirs. */
    private void applyCap() {
        double perCapped = SOFT_CAP * SOFT_CAP * roundoff + 3 * stored;
        for (int j = 0; j < weights.length; j++) {
            double tanh = Math.tanh(weights[j] / cap);
            double slope = 1 - tanh * tanh;
            weights[j] = cap * tanh;
            ofScores[j] = (slope == 0 ? 0 : slope * slope * ofScores[j])
                    + perCapped * weights[j] * weights[j]
                    + approximation * cap * cap;
        }
    }

    private static void scale(
            double[] scores, double[] variances, double[] ofInputs, double factor, double perScore, double perSquares) {
        for (int j = 0; j < scores.length; j++) {
            scores[j] *= factor;
            variances[j] =
                    perScore * scores[j] * scores[j] + (perSquares * variances[j] + ofInputs[j]) * factor * factor;
        }
    }

    private static void mask(double[] scores, double[] variances, double[] added, double perScore) {
        for (int j = 0; j < scores.length; j++) {
            scores[j] += added[j];
            variances[j] += perScore * scores[j] * scores[j];
        }
    }

    /** A hidden key stays hidden whatever its product is. */
    private double largestScore() {
        double largest = Double.NEGATIVE_INFINITY;
        for (int j = 0; j < weights.length; j++) {
            if (!(weights[j] <= largest)) {
                weights[j] = added[j] <= Attention.MASKED_OUT && !Double.isFinite(weights[j])
                        ? Double.NEGATIVE_INFINITY
                        : weights[j];
                largest = Math.max(largest, weights[j]);
            }
        }
        return largest;
    }

    /** Returns the sum. */
    private double exponentiate(double largest) {
        double total = 0;
        for (int j = 0; j < weights.length; j++) {
            double weight = weights[j] == Double.NEGATIVE_INFINITY ? 0 : Math.exp(weights[j] - largest);
            total += weight;
            weights[j] = weight;
            if (weight < NEGLIGIBLE) {
                weights[j] = 0;
                ofScores[j] = 0;
            }
        }
        return total;
    }

    private static void divide(double[] weights, double total) {
        for (int j = 0; j < weights.length; j++) {
            weights[j] /= total;
        }
    }

    private static void weigh(double[] weights, double[] variances, double ofExponential) {
        for (int j = 0; j < weights.length; j++) {
            variances[j] = weights[j] * weights[j] * Math.min(LARGEST_SCORE_VARIANCE, variances[j] + ofExponential);
        }
    }

    private static void addRoundings(
            double[] weights, double[] ofScores, double[] into, double ofWeight, double underflow) {
        for (int j = 0; j < weights.length; j++) {
            double lost = Math.min(weights[j], underflow);
            into[j] = ofScores[j] + ofWeight * weights[j] * weights[j] + lost * lost;
        }
    }

    private Totals totals(double sinkVariance, boolean seesNoKey) {
        double scoreVariance = sinkVariance;
        double concentration = 0;
        int keys = 0;
        for (int j = 0; j < weights.length; j++) {
            scoreVariance += ofScores[j];
            concentration += weights[j] * weights[j];
            keys += weights[j] != 0 ? 1 : 0;
        }
        return new Totals(scoreVariance, concentration, keys, seesNoKey);
    }
}
