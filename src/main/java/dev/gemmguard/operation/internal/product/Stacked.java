package dev.gemmguard.operation.internal.product;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;

/** Products stored one after another; a plain product is a stack of one. */
public record Stacked(int parts, Dims shape, boolean batched) implements Lowering {
    public Stacked {
        long largest = Math.max((long) shape.m() * shape.n(), (long) shape.k() * Math.max(shape.m(), shape.n()));
        if (parts < 1 || parts * largest > Dense.MAX_ELEMENTS) {
            throw new GemmGuardException("batch:" + parts + "x" + shape
                    + ": needs at least one product, and at most 2^30 elements per operand");
        }
    }

    public static Stacked batch(int count, Dims shape) {
        return new Stacked(count, shape, true);
    }

    @Override
    public List<Integer> sizesOfA() {
        return sizes(shape.m(), shape.k());
    }

    @Override
    public List<Integer> sizesOfB() {
        return sizes(shape.k(), shape.n());
    }

    @Override
    public List<Integer> resultSizes() {
        return sizes(shape.m(), shape.n());
    }

    private List<Integer> sizes(int rows, int columns) {
        return batched ? List.of(parts, rows, columns) : List.of(rows, columns);
    }

    @Override
    public int indexInA(int part, int row, int position) {
        return (part * shape.m() + row) * shape.k() + position;
    }

    @Override
    public int indexInB(int part, int position, int column) {
        return (part * shape.k() + position) * shape.n() + column;
    }

    @Override
    public boolean isPlain() {
        return parts == 1;
    }

    @Override
    public List<String> axes() {
        return batched ? List.of("batch entry", "row", "column") : List.of("row", "column");
    }

    @Override
    public String toString() {
        return (batched ? "batch:" + parts + "x" : "") + shape;
    }
}
