package dev.gemmguard.matrix;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.matrix.internal.Dense;

/** Independent products of one shape, stored one after another: A is {@code [count, m, k]}, B is {@code [count, k, n]}. */
public record Batch(int count, Shape shape) implements Operation {
    public Batch {
        long largest = Math.max((long) shape.m() * shape.n(), (long) shape.k() * Math.max(shape.m(), shape.n()));
        if (count < 1 || count * largest > Dense.MAX_ELEMENTS) {
            throw new GemmGuardException("batch:" + count + "x" + shape
                    + ": needs at least one product, and at most 2^30 elements per operand");
        }
    }

    public static Batch of(int count, Shape shape) {
        return new Batch(count, shape);
    }

    @Override
    public String toString() {
        return "batch:" + count + "x" + shape;
    }
}
