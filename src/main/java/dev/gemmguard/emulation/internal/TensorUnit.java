package dev.gemmguard.emulation.internal;

import dev.gemmguard.precision.internal.FloatFormat;

/** Hardware that computes a dot product as a chain of fixed-size steps. Operands must already be in its input format. */
public interface TensorUnit {
    /** The pairs that one step takes. */
    int size();

    /** Adds at most {@link #size} products to the accumulator {@code c}. */
    double step(double[] a, double[] b, int from, int to, double c);

    /** The same step for every lane of a tile, on the pairs from {@code block} on. */
    void step(LaneTile tile, double[] sums, int block);

    /** The formats of A and of B. */
    FloatFormat input();

    FloatFormat otherInput();

    /** The same unit for the transposed product. */
    TensorUnit swapped();

    /** Where the pair at an offset within a step lies once the unit has sorted its pairs into groups. */
    default int slot(int offset) {
        return offset;
    }

    default double chain(double[] a, double[] b, double c) {
        double sum = c;
        for (int from = 0; from < a.length; from += size()) {
            sum = step(a, b, from, Math.min(a.length, from + size()), sum);
        }
        return sum;
    }
}
