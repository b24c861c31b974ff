package dev.gemmguard.accuracy.internal.reference;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;

/** Sums of squares and of magnitudes in float32, at twice the speed. Nothing cancels in them, and a scale needs few digits. */
public final class RoughProduct {
    /** The mapped operands are below 4; this moves them up, so that more of float32's range lies beneath. */
    private static final double LIFT = 0x1p50;

    private static final int DEPTH = 32;

    private RoughProduct() {}

    /** Whether every product of squares stays a normal float32, and the sums neither overflow nor stall. */
    public static boolean canHold(Extent a, Extent b, int k) {
        return k <= 1 << 20
                && Math.abs(a.exponent() + b.exponent()) <= 1000
                && a.largest() <= a.smallest() * 0x1p55
                && b.largest() <= b.smallest() * 0x1p55;
    }

    static double[] multiply(Dense a, RowMap mapA, Dense b, RowMap mapB) {
        int n = b.columns();
        double[] c = new double[a.rows() * n];
        Parallel.tiles(a.rows(), n, 256, 2048, (firstRow, rows, firstColumn, columns) -> {
            float[][] sums = new float[rows][columns];
            float[][] panel = new float[DEPTH][columns];
            float[] left = new float[DEPTH];
            double[] wideRow = new double[columns];
            double[] wideLeft = new double[DEPTH];
            for (int from = 0; from < a.columns(); from += DEPTH) {
                int depth = Math.min(DEPTH, a.columns() - from);
                for (int p = 0; p < depth; p++) {
                    load(b, from + p, firstColumn, columns, mapB, wideRow, panel[p]);
                }
                Arrays.stream(panel, depth, DEPTH).forEach(beyondK -> Arrays.fill(beyondK, 0));
                Arrays.fill(left, 0);
                for (int row = 0; row < rows; row++) {
                    load(a, firstRow + row, from, depth, mapA, wideLeft, left);
                    for (int p = 0; p < depth; p += 4) {
                        addFour(
                                sums[row],
                                left[p],
                                panel[p],
                                left[p + 1],
                                panel[p + 1],
                                left[p + 2],
                                panel[p + 2],
                                left[p + 3],
                                panel[p + 3]);
                    }
                }
            }
            for (int row = 0; row < rows; row++) {
                lower(sums[row], c, (firstRow + row) * n + firstColumn);
            }
        });
        return c;
    }

    private static void load(
            Dense matrix, int row, int firstColumn, int count, RowMap map, double[] scratch, float[] into) {
        matrix.copyRow(row, firstColumn, count, scratch);
        map.apply(scratch);
        lift(scratch, count, into);
    }

    static void lift(double[] values, int count, float[] into) {
        for (int j = 0; j < count; j++) {
            into[j] = (float) (values[j] * LIFT);
        }
    }

    static void lower(float[] sums, double[] into, int start) {
        for (int j = 0; j < sums.length; j++) {
            into[start + j] = sums[j] / (LIFT * LIFT);
        }
    }

    private static void addFour(
            float[] sums, float a0, float[] b0, float a1, float[] b1, float a2, float[] b2, float a3, float[] b3) {
        for (int j = 0; j < sums.length; j++) {
            sums[j] += a0 * b0[j] + a1 * b1[j] + a2 * b2[j] + a3 * b3[j];
        }
    }
}
