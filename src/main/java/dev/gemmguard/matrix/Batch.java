package dev.gemmguard.matrix;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.internal.product.Stacked;

/** Independent products of one shape, stored one after another: A is {@code [count, m, k]}, B is {@code [count, k, n]}. */
public final class Batch extends Operation {
    Batch(Stacked products) {
        super(products);
    }

    public static Batch of(int count, Shape shape) {
        return new Batch(Stacked.batch(count, Handles.open(shape).shape()));
    }

    public int count() {
        return Handles.open(this).parts();
    }

    public Shape shape() {
        return new Shape(new Stacked(1, Handles.open(this).shape(), false));
    }
}
