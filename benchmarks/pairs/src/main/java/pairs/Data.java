package pairs;

import java.util.Arrays;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;

/** Draws the inputs of the held-out pairs, and holds the array helpers that their fields share. */
final class Data {
    private final Random random;

    Data(long seed) {
        random = new Random(seed);
    }

    double[] normal(int length, double mean, double deviation) {
        double[] values = new double[length];
        Arrays.setAll(values, i -> mean + deviation * random.nextGaussian());
        return values;
    }

    double[] uniform(int length, double low, double high) {
        return random.doubles(length, low, high).toArray();
    }

    double[][] matrix(int rows, int columns, double mean, double deviation) {
        double[][] matrix = new double[rows][];
        Arrays.setAll(matrix, i -> normal(columns, mean, deviation));
        return matrix;
    }

    /** A sample covariance of centred data, which is worse conditioned the fewer samples it has. */
    double[][] covariance(int size, int samples) {
        double[][] series = matrix(size, samples, 0, 1);
        double[][] covariance = new double[size][size];
        for (int i = 0; i < size; i++) {
            for (int j = 0; j < size; j++) {
                covariance[i][j] = dot(series[i], series[j]) / samples;
            }
        }
        return covariance;
    }

    /** A linear function of each row, plus noise. */
    double[] response(double[][] features, double noise) {
        double[] slopes = normal(features[0].length, 0, 2);
        double[] response = normal(features.length, 0, noise);
        Arrays.setAll(response, i -> response[i] + dot(features[i], slopes));
        return response;
    }

    /** Increasing points from zero, about one step apart. */
    double[] knots(int length, double step) {
        double[] knots = new double[length];
        for (int i = 1; i < length; i++) {
            knots[i] = knots[i - 1] + step * (0.5 + random.nextDouble());
        }
        return knots;
    }

    /** Two tones and noise, around an offset. */
    double[] signal(int length, double offset) {
        double[] rates = uniform(2, 0.05, 1.5);
        double[] signal = normal(length, offset, 0.2);
        Arrays.setAll(signal, i -> signal[i] + Math.sin(rates[0] * i) + 0.4 * Math.cos(rates[1] * i));
        return signal;
    }

    static double dot(double[] left, double[] right) {
        double sum = 0;
        for (int i = 0; i < left.length; i++) {
            sum += left[i] * right[i];
        }
        return sum;
    }

    static double[] map(double[] values, DoubleUnaryOperator function) {
        double[] results = new double[values.length];
        for (int i = 0; i < values.length; i++) {
            results[i] = function.applyAsDouble(values[i]);
        }
        return results;
    }

    static float[] floats(double[] values) {
        float[] floats = new float[values.length];
        for (int i = 0; i < values.length; i++) {
            floats[i] = (float) values[i];
        }
        return floats;
    }

    static float[][] floats(double[][] matrix) {
        return Arrays.stream(matrix).map(Data::floats).toArray(float[][]::new);
    }
}
