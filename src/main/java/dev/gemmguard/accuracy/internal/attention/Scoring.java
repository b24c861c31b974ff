package dev.gemmguard.accuracy.internal.attention;

import dev.gemmguard.operation.internal.attention.Attention;
import dev.gemmguard.precision.internal.FloatFormat;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;

/**
 * How a kernel, honest or not, turns a query's products with the keys into the scores of its softmax.
 *
 * @param cap the soft cap, or 0 without one
 * @param visible the keys that each query sees
 * @param ofMask what it makes of the number that the mask adds
 * @param stored the format of each scaled score
 * @param padding the scores of zero that follow the last key, unmasked
 */
record Scoring(
        double factor,
        double cap,
        IntFunction<Attention.KeyRange> visible,
        DoubleUnaryOperator ofMask,
        boolean hasSink,
        FloatFormat stored,
        int padding) {
    static Scoring exact(Attention layer) {
        return new Scoring(
                layer.factor(),
                layer.cap(),
                layer::visible,
                added -> added,
                layer.extras().hasSinks(),
                FloatFormat.FP64,
                0);
    }

    static double capped(double score, double cap) {
        return cap == 0 ? score : cap * Math.tanh(score / cap);
    }

    Scoring scaledBy(double other) {
        return new Scoring(other, cap, visible, ofMask, hasSink, stored, padding);
    }

    Scoring withoutCap() {
        return new Scoring(factor, 0, visible, ofMask, hasSink, stored, padding);
    }

    Scoring seeing(IntFunction<Attention.KeyRange> others) {
        return new Scoring(factor, cap, others, ofMask, hasSink, stored, padding);
    }

    Scoring readingMask(DoubleUnaryOperator how) {
        return new Scoring(factor, cap, visible, how, hasSink, stored, padding);
    }

    Scoring withoutSink() {
        return new Scoring(factor, cap, visible, ofMask, false, stored, padding);
    }

    Scoring storedIn(FloatFormat format) {
        return new Scoring(factor, cap, visible, ofMask, hasSink, format, padding);
    }

    Scoring paddedBy(int keys) {
        return new Scoring(factor, cap, visible, ofMask, hasSink, stored, keys);
    }

    /** A score for each key, and then those that have no value: any padding, and last any sink. */
    double[] scores(AttentionOracle oracle, int part, int token, double[] products) {
        IntToDoubleFunction mask = oracle.layer.masking(oracle.inputs, part, token);
        Attention.KeyRange seen = visible.apply(token);
        double[] scores = new double[products.length + padding + (hasSink ? 1 : 0)];
        for (int key = 0; key < products.length; key++) {
            double added =
                    seen.contains(key) ? ofMask.applyAsDouble(mask.applyAsDouble(key)) : Double.NEGATIVE_INFINITY;
            double score = stored.round(capped(products[key] * factor, cap));
            boolean isHiddenGarbage = added <= Attention.MASKED_OUT && !Double.isFinite(score);
            scores[key] = isHiddenGarbage ? Double.NEGATIVE_INFINITY : score + added;
        }
        if (hasSink) {
            scores[scores.length - 1] = oracle.layer.sink(oracle.inputs, part);
        }
        return scores;
    }
}
