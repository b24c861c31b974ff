package dev.gemmguard.accuracy.internal;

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
        return total(sums);
    }

    double sumOfSquares() {
        return total(squares);
    }

    static double total(double[] parts) {
        double total = 0;
        for (double part : parts) {
            total += part;
        }
        return total;
    }
}
