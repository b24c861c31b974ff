package dev.gemmguard.accuracy.internal.attention;

import dev.gemmguard.accuracy.internal.model.Order;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.operation.internal.attention.Attention;
import java.util.Arrays;
import java.util.Comparator;
import java.util.stream.IntStream;

/**
 * The partial sums on the way to one query's results. Sorted or alternating values make them far larger than the sums that they
 * end in, and each is rounded.
 */
final class PartialSums {
    private final double[] weights;

    /** For each key, the squares of the partial sums of its score, times the square of its weight. */
    private final double[] ofScores;

    PartialSums(AttentionOracle oracle, int part, int token) {
        Attention layer = oracle.layer;
        double[] q = oracle.inputs.get(0).row(part * layer.queries() + token);
        double[][] terms = new double[layer.keys()][];
        double[] products = new double[layer.keys()];
        for (int key = 0; key < terms.length; key++) {
            terms[key] = times(q, oracle.inputs.get(1).row(layer.keyPart(part) * layer.keys() + key), layer.factor());
            products[key] = RowSums.total(terms[key]) / layer.factor();
        }
        weights = Arrays.copyOf(
                OnlineSoftmax.weights(Scoring.exact(layer).scores(oracle, part, token, products)), layer.keys());
        Order worst = Order.worstFor(terms[heaviestKey()]);
        ofScores = new double[layer.keys()];
        for (int key = 0; key < terms.length; key++) {
            if (weights[key] != 0) {
                ofScores[key] = weights[key]
                        * weights[key]
                        * Math.max(Order.CHAIN.energy(terms[key]), worst.energy(terms[key]));
            }
        }
    }

    private int heaviestKey() {
        return IntStream.range(0, weights.length)
                .boxed()
                .max(Comparator.comparingDouble(key -> weights[key]))
                .orElseThrow();
    }

    /** For one column of V, the sum of the squares of all partial sums, each as far as an error there reaches the result. */
    double squares(double[] values) {
        double result = RowSums.dot(values, weights);
        return Order.CHAIN.energy(times(values, weights, 1))
                + IntStream.range(0, values.length)
                        .mapToDouble(key -> ofScores[key] * Math.pow(values[key] - result, 2))
                        .sum();
    }

    private static double[] times(double[] x, double[] y, double factor) {
        double[] products = new double[x.length];
        Arrays.setAll(products, p -> x[p] * y[p] * factor);
        return products;
    }
}
