package dev.gemmguard.matrix.internal;

import dev.gemmguard.matrix.Shape;
import java.util.List;

/** Products stored one after another; a plain product is a stack of one. */
record Stacked(int parts, Shape shape, boolean batched) implements Lowering {
    @Override
    public List<Integer> sizesOfA() {
        return sizes(shape.m(), shape.k());
    }

    @Override
    public List<Integer> sizesOfB() {
        return sizes(shape.k(), shape.n());
    }

    @Override
    public List<Integer> sizesOfC() {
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
    public int indexInC(int part, int row, int column) {
        return (part * shape.m() + row) * shape.n() + column;
    }

    @Override
    public boolean isPlain() {
        return parts == 1;
    }

    @Override
    public String partName(int part) {
        return "batch entry " + part;
    }
}
