package dev.gemmguard.matrix;

import dev.gemmguard.operation.internal.Dims;
import dev.gemmguard.operation.internal.Stacked;

/** Independent products of one shape, stored one after another: A is {@code [count, m, k]}, B is {@code [count, k, n]}. */
public record Batch(int count, Shape shape) implements Operation {
    public Batch {
        Stacked.batch(count, new Dims(shape.m(), shape.n(), shape.k()));
    }

    public static Batch of(int count, Shape shape) {
        return new Batch(count, shape);
    }

    @Override
    public String toString() {
        return "batch:" + count + "x" + shape;
    }
}
