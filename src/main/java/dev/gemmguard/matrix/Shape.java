package dev.gemmguard.matrix;

import dev.gemmguard.operation.internal.Lowering;

/** The size of a product: A is m by k, B is k by n, and the result is m by n. */
public record Shape(int m, int n, int k) implements Operation {
    /** Each size must be at least 1, and no matrix may have more than 2^30 elements. */
    public Shape {
        Lowering.plain(m, n, k);
    }

    public static Shape of(int m, int n, int k) {
        return new Shape(m, n, k);
    }

    @Override
    public String toString() {
        return m + "x" + n + "x" + k;
    }
}
