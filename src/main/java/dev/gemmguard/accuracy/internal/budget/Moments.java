package dev.gemmguard.accuracy.internal.budget;

import dev.gemmguard.internal.RowSums;

/** Running sums of a figure and of its square. Each place in a {@link Strip} has its own, so that adding vectorises. */
final class Moments {
    private final double[] sums = new double[Strip.LENGTH];
    private final double[] squares = new double[Strip.LENGTH];

    void addSquares(double[] values) {
        double[] into = squares;
        for (int j = 0; j < into.length; j++) {
            into[j] += values[j] * values[j];
        }
    }

    void addProducts(double[] values, double[] factors) {
        double[] into = sums;
        double[] intoSquares = squares;
        for (int j = 0; j < into.length; j++) {
            double product = values[j] * factors[j];
            into[j] += product;
            intoSquares[j] += product * product;
        }
    }

    double sum() {
        return RowSums.total(sums);
    }

    double sumOfSquares() {
        return RowSums.total(squares);
    }
}
