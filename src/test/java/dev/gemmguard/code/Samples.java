package dev.gemmguard.code;

import java.util.Arrays;
import java.util.Random;
import java.util.stream.DoubleStream;

/** Small pieces of numerical code, right and wrong, and data for them. */
final class Samples {
    private Samples() {}

    static double[] normal(int length, long seed, double mean) {
        Random random = new Random(seed);
        return DoubleStream.generate(() -> mean + random.nextGaussian())
                .limit(length)
                .toArray();
    }

    static float[] floats(double[] values) {
        float[] floats = new float[values.length];
        for (int at = 0; at < floats.length; at++) {
            floats[at] = (float) values[at];
        }
        return floats;
    }

    static double sum(double[] x) {
        double sum = 0;
        for (double value : x) {
            sum += value;
        }
        return sum;
    }

    static float sumInFloats(double[] x) {
        float sum = 0;
        for (double value : x) {
            sum += (float) value;
        }
        return sum;
    }

    static double pairwise(double[] x, int from, int to) {
        int middle = (from + to) / 2;
        return to - from == 1 ? x[from] : pairwise(x, from, middle) + pairwise(x, middle, to);
    }

    static double kahan(double[] x) {
        double sum = 0;
        double lost = 0;
        for (double value : x) {
            double term = value - lost;
            double next = sum + term;
            lost = (next - sum) - term;
            sum = next;
        }
        return sum;
    }

    static double twoPasses(double[] x) {
        double mean = sum(x) / x.length;
        return sum(Arrays.stream(x)
                        .map(value -> (value - mean) * (value - mean))
                        .toArray())
                / x.length;
    }

    static double welford(double[] x) {
        double mean = 0;
        double squares = 0;
        for (int at = 0; at < x.length; at++) {
            double gap = x[at] - mean;
            mean += gap / (at + 1);
            squares += gap * (x[at] - mean);
        }
        return squares / x.length;
    }

    static double onePass(double[] x) {
        double mean = sum(x) / x.length;
        return sumOfSquares(x) / x.length - mean * mean;
    }

    private static double sumOfSquares(double[] x) {
        double squares = 0;
        for (double value : x) {
            squares += value * value;
        }
        return squares;
    }

    static double[] softmax(float[] x, float start) {
        float largest = start;
        for (float value : x) {
            largest = Math.max(largest, value);
        }
        double[] weights = new double[x.length];
        for (int at = 0; at < x.length; at++) {
            weights[at] = Math.exp((double) x[at] - largest);
        }
        double total = sum(weights);
        return Arrays.stream(weights).map(weight -> weight / total).toArray();
    }

    static double[] timesVector(double[][] matrix, double[] x) {
        double[] y = new double[matrix.length];
        for (int row = 0; row < y.length; row++) {
            for (int at = 0; at < x.length; at++) {
                y[row] += matrix[row][at] * x[at];
            }
        }
        return y;
    }
}
