package dev.gemmguard.emulation.internal;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Scaled;
import java.util.List;
import java.util.stream.IntStream;

/** Runs a unit's chain for every element of a product, in the fast form where that is known to give the same bits. */
public final class Chains {
    /** With fewer columns than this, the fast form's loops cost more than they save. */
    private static final int FEWEST_LANES = 8;

    private static final int TILE_ROWS = 128;

    private Chains() {}

    /** The operands must already be in the unit's input format, and {@code start} in its accumulator's. */
    public static Dense multiply(TensorUnit unit, Dense a, Dense b, Dense start) {
        if (!(a instanceof Scaled) && Math.max(a.rows(), b.columns()) < FEWEST_LANES) {
            return scalar(unit, a, b, start);
        }
        if (b.columns() < LaneTile.WIDTH && a.rows() > b.columns()) {
            return multiply(unit.swapped(), b.transposed(), a.transposed(), start.transposed())
                    .transposed();
        }
        float[] c = start.toFloats();
        Parallel.tiles(
                a.rows(),
                b.columns(),
                TILE_ROWS,
                LaneTile.WIDTH,
                (row, rows, column, columns) -> new LaneTile(unit, a, b, row, rows, column, columns).compute(c));
        return Dense.wrap(a.rows(), b.columns(), c);
    }

    /** A row or column with its blocks of zeros marked, which make up nearly all of a probe. */
    private static final class MarkedLine {
        private final double[] values;
        private final boolean[] occupied;
        private boolean finite = true;

        MarkedLine(double[] values, int blockSize) {
            this.values = values;
            occupied = new boolean[Parallel.ceilDiv(values.length, blockSize)];
            for (int block = 0, at = 0; at < values.length; block++) {
                for (int end = Math.min(values.length, at + blockSize); at < end; at++) {
                    occupied[block] |= values[at] != 0;
                    finite &= Double.isFinite(values[at]);
                }
            }
        }

        /** A block of zero products changes nothing, except that the first may round the seed and the last may turn -0 into 0. */
        double chain(TensorUnit unit, MarkedLine other, double seed) {
            double sum = seed;
            for (int block = 0; block < occupied.length; block++) {
                if ((occupied[block] && other.occupied[block])
                        || block == 0
                        || block == occupied.length - 1
                        || !finite
                        || !other.finite) {
                    sum = unit.step(
                            values,
                            other.values,
                            block * unit.size(),
                            Math.min(values.length, (block + 1) * unit.size()),
                            sum);
                }
            }
            return sum;
        }
    }

    public static Dense scalar(TensorUnit unit, Dense a, Dense b, Dense start) {
        int n = b.columns();
        float[] c = start.toFloats();
        Parallel.tiles(a.rows(), n, TILE_ROWS, 8, (firstRow, rows, firstColumn, columns) -> {
            List<MarkedLine> right = IntStream.range(0, columns)
                    .mapToObj(column -> new MarkedLine(b.column(firstColumn + column), unit.size()))
                    .toList();
            for (int row = firstRow; row < firstRow + rows; row++) {
                MarkedLine left = new MarkedLine(a.row(row), unit.size());
                for (int column = 0; column < columns; column++) {
                    int index = row * n + firstColumn + column;
                    c[index] = (float) left.chain(unit, right.get(column), c[index]);
                }
            }
        });
        return Dense.wrap(a.rows(), n, c);
    }
}
