package dev.gemmguard.operation.internal;

import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.Random;

/** The sizes of the terms in a Winograd convolution with output tiles of up to 6 by 6. */
final class Winograd {
    /** How much the transforms enlarge the errors of a long sum, with room to spare over the largest tile. */
    private static final double GROWTH = 8;

    /** The transforms' own roundings, as so many more steps of the sum. They are the larger part where channels are few. */
    private static final double TRANSFORM_STEPS = 160;

    /** How far apart two values of one tile can be. */
    private static final int REACH = 7;

    private Winograd() {}

    static double growth(int depth) {
        return GROWTH * Math.sqrt(1 + TRANSFORM_STEPS / depth);
    }

    /** Each value as the largest within reach in its plane, with a random sign. Planes are stored with the given stride. */
    static Dense envelope(Dense values, int height, int width, int stride, int dilation) {
        double[] largest = widen(widen(values.toDoubles(), stride, width, dilation), stride * width, height, dilation);
        Random random = new Random(height);
        // The factor fills every bit, as the transforms do.
        Arrays.setAll(
                largest, index -> largest[index] * (1 - random.nextDouble() / 8) * (random.nextBoolean() ? 1 : -1));
        return Dense.wrap(values.rows(), values.columns(), largest);
    }

    private static double[] widen(double[] values, int stride, int size, int dilation) {
        double[] largest = new double[values.length];
        for (int index = 0; index < values.length; index++) {
            int at = index / stride % size;
            for (int other = Math.max(0, at - REACH * dilation);
                    other <= Math.min(size - 1, at + REACH * dilation);
                    other++) {
                largest[index] = Math.max(largest[index], Math.abs(values[index + (other - at) * stride]));
            }
        }
        return largest;
    }
}
