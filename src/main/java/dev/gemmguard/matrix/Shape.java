package dev.gemmguard.matrix;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.internal.product.Lowering;

/** The size of a product: A is m by k, B is k by n, and the result is m by n. */
public final class Shape extends Operation {
    Shape(Lowering product) {
        super(product);
    }

    /** Each size must be at least 1, and no matrix may have more than 2^30 elements. */
    public static Shape of(int m, int n, int k) {
        return new Shape(Lowering.plain(m, n, k));
    }

    public int m() {
        return Handles.open(this).shape().m();
    }

    public int n() {
        return Handles.open(this).shape().n();
    }

    public int k() {
        return Handles.open(this).shape().k();
    }
}
