package dev.gemmguard.internal;

import java.util.stream.DoubleStream;

/** The middle of some numbers. */
public final class Medians {
    private Medians() {}

    /** NaN for none. */
    public static double of(DoubleStream values) {
        double[] sorted = values.sorted().toArray();
        return sorted.length == 0 ? Double.NaN : (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }
}
