package dev.gemmguard.emulation.internal;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.matrix.internal.Dense;
import dev.gemmguard.precision.internal.FloatFormat;
import java.util.Arrays;

/** Runs a unit's chain for every element of a product, in the fast form where that is known to give the same bits. */
public final class Chains {
    /** With fewer columns than this, the fast form's loops cost more than they save. */
    private static final int FEWEST_LANES = 16;

    private static final int TILE_ROWS = 128;

    private Chains() {}

    /** The operands must already be in the unit's input format, and {@code start} in its accumulator's. */
    public static Dense multiply(TensorUnit unit, Dense a, Dense b, Dense start) {
        if (!(unit instanceof BlockUnit block)
                || block.accumulator() != FloatFormat.FP32
                || Math.max(a.rows(), b.columns()) < FEWEST_LANES) {
            return scalar(unit, a, b, start);
        }
        if (b.columns() < LaneTile.WIDTH && a.rows() > b.columns()) {
            return multiply(unit, b.transposed(), a.transposed(), start.transposed())
                    .transposed();
        }
        float[] c = start.toFloats();
        Parallel.tiles(
                a.rows(),
                b.columns(),
                TILE_ROWS,
                LaneTile.WIDTH,
                (row, rows, column, columns) -> new LaneTile(block, a, b, row, rows, column, columns).compute(c));
        return Dense.wrap(a.rows(), b.columns(), c);
    }

    public static Dense scalar(TensorUnit unit, Dense a, Dense b, Dense start) {
        int n = b.columns();
        float[] c = start.toFloats();
        Parallel.tiles(a.rows(), n, TILE_ROWS, 8, (firstRow, rows, firstColumn, columns) -> {
            double[][] right = new double[columns][];
            Arrays.setAll(right, column -> b.column(firstColumn + column));
            for (int row = firstRow; row < firstRow + rows; row++) {
                double[] left = a.row(row);
                for (int column = 0; column < columns; column++) {
                    int index = row * n + firstColumn + column;
                    c[index] = (float) unit.chain(left, right[column], c[index]);
                }
            }
        });
        return Dense.wrap(a.rows(), n, c);
    }
}
