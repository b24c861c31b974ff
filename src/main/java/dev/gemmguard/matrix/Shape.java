package dev.gemmguard.matrix;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.matrix.internal.Dense;

/** The size of a product: A is m by k, B is k by n, and the result is m by n. */
public record Shape(int m, int n, int k) implements Operation {
    /** Each size must be at least 1, and no matrix may have more than 2^30 elements. */
    public Shape {
        if (m < 1 || n < 1 || k < 1) {
            throw new GemmGuardException("shape " + m + "x" + n + "x" + k + ": every size must be at least 1");
        }
        if (Math.max((long) m * n, (long) k * Math.max(m, n)) > Dense.MAX_ELEMENTS) {
            throw new GemmGuardException(
                    "shape " + m + "x" + n + "x" + k + ": a matrix is past the limit of 2^30 elements");
        }
    }

    public static Shape of(int m, int n, int k) {
        return new Shape(m, n, k);
    }

    @Override
    public String toString() {
        return m + "x" + n + "x" + k;
    }
}
