package dev.gemmguard.accuracy.internal.reference;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import org.apache.commons.numbers.core.Sum;
import org.ejml.data.DMatrixRMaj;
import org.ejml.dense.row.CommonOps_DDRM;

/** Float64 products with EJML's bits. Large ones use a blocked kernel that adds in the same order, without fusing. */
public final class Float64Product {
    public static final double LARGEST_FOR_EJML = 1 << 22;
    public static final double LARGEST_COMPENSATED = 1 << 27;
    private static final int WIDTH = 1024;
    private static final int ROWS = 256;
    private static final int DEPTH = 32;

    private Float64Product() {}

    public static double[] ejml(Dense a, Dense b) {
        DMatrixRMaj c = new DMatrixRMaj(a.rows(), b.columns());
        CommonOps_DDRM.mult(
                DMatrixRMaj.wrap(a.rows(), a.columns(), a.toDoubles()),
                DMatrixRMaj.wrap(b.rows(), b.columns(), b.toDoubles()),
                c);
        return c.data;
    }

    static double[] multiply(Dense a, Dense b) {
        return (double) a.size() * b.columns() <= LARGEST_FOR_EJML ? ejml(a, b) : blocked(a, b);
    }

    public static double[] blocked(Dense a, Dense b) {
        return blocked(a, RowMap.NONE, b, RowMap.NONE);
    }

    public static double[] blocked(Dense a, RowMap mapA, Dense b, RowMap mapB) {
        int n = b.columns();
        double[] c = new double[a.rows() * n];
        // EJML starts from +0 for these widths, and otherwise from the first product, which adding to -0 preserves.
        double zero = n > 1 && n < org.ejml.EjmlParameters.MULT_COLUMN_SWITCH ? 0.0 : -0.0;
        Parallel.tiles(a.rows(), n, ROWS, WIDTH, (firstRow, rows, firstColumn, columns) -> {
            double[][] sums = new double[rows][columns];
            for (double[] row : sums) {
                Arrays.fill(row, zero);
            }
            double[][] panel = new double[Math.min(DEPTH, a.columns())][columns];
            double[] left = new double[panel.length];
            for (int from = 0; from < a.columns(); from += DEPTH) {
                int depth = Math.min(DEPTH, a.columns() - from);
                for (int position = 0; position < depth; position++) {
                    b.copyRow(from + position, firstColumn, columns, panel[position]);
                    mapB.apply(panel[position]);
                }
                for (int row = 0; row < rows; row++) {
                    a.copyRow(firstRow + row, from, depth, left);
                    mapA.apply(left);
                    RowSums.add(sums[row], left, panel, depth);
                }
            }
            for (int row = 0; row < rows; row++) {
                System.arraycopy(sums[row], 0, c, (firstRow + row) * n + firstColumn, columns);
            }
        });
        return c;
    }

    /** As accurate as twice the working precision, rounded once. */
    public static double[] compensated(Dense a, Dense b) {
        double[] c = new double[a.rows() * b.columns()];
        Parallel.tiles(a.rows(), b.columns(), 256, 16, (firstRow, rows, firstColumn, columns) -> {
            double[][] right = new double[columns][];
            Arrays.setAll(right, column -> b.column(firstColumn + column));
            for (int row = firstRow; row < firstRow + rows; row++) {
                double[] left = a.row(row);
                for (int column = 0; column < columns; column++) {
                    c[row * b.columns() + firstColumn + column] =
                            Sum.ofProducts(left, right[column]).getAsDouble();
                }
            }
        });
        return c;
    }
}
