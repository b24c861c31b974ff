package dev.gemmguard.operation.internal.product;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.tensor.internal.Dense;

/** The sizes of one product: A is m by k, and B is k by n. */
public record Dims(int m, int n, int k) {
    public Dims {
        if (m < 1 || n < 1 || k < 1) {
            throw new GemmGuardException("shape " + m + "x" + n + "x" + k + ": every size must be at least 1");
        }
        if (Math.max((long) m * n, (long) k * Math.max(m, n)) > Dense.MAX_ELEMENTS) {
            throw new GemmGuardException(
                    "shape " + m + "x" + n + "x" + k + ": a matrix is past the limit of 2^30 elements");
        }
    }

    @Override
    public String toString() {
        return m + "x" + n + "x" + k;
    }
}
