package dev.gemmguard.accuracy.internal.reference;

import static org.bytedeco.openblas.global.openblas_nolapack.CblasNoTrans;
import static org.bytedeco.openblas.global.openblas_nolapack.CblasRowMajor;
import static org.bytedeco.openblas.global.openblas_nolapack.cblas_dgemm;
import static org.bytedeco.openblas.global.openblas_nolapack.cblas_sgemm;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.tensor.internal.Dense;
import java.nio.Buffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import org.bytedeco.javacpp.DoublePointer;
import org.bytedeco.javacpp.FloatPointer;
import org.bytedeco.javacpp.Pointer;

/** A product in OpenBLAS, tile by tile, so that the native memory stays bounded. */
final class OpenBlasProduct implements AutoCloseable {
    private static final int SIDE = 2048;
    private static final int DEPTH = 1024;
    private static final int VALUES_PER_BAND = 1 << 20;

    private final boolean wide;
    private final Pointer left;
    private final Pointer right;
    private final Pointer sums;

    private OpenBlasProduct(int m, int n, int k, boolean wide) {
        this.wide = wide;
        left = allocate(m * k);
        right = allocate(k * n);
        sums = allocate(m * n);
    }

    private Pointer allocate(int size) {
        return wide ? new DoublePointer(size) : new FloatPointer(size);
    }

    /** Unless it is wide, it works in float32 as {@link RoughProduct} does. */
    static double[] multiply(Dense a, RowMap mapA, Dense b, RowMap mapB, boolean wide) {
        int m = a.rows();
        int n = b.columns();
        int k = a.columns();
        double[] c = new double[m * n];
        try (OpenBlasProduct tile =
                new OpenBlasProduct(Math.min(m, SIDE), Math.min(n, SIDE), Math.min(k, DEPTH), wide)) {
            for (int row = 0; row < m; row += SIDE) {
                for (int column = 0; column < n; column += SIDE) {
                    int rows = Math.min(SIDE, m - row);
                    int columns = Math.min(SIDE, n - column);
                    for (int from = 0; from < k; from += DEPTH) {
                        int depth = Math.min(DEPTH, k - from);
                        load(a, row, rows, from, depth, mapA, tile.left);
                        load(b, from, depth, column, columns, mapB, tile.right);
                        add(tile.left, tile.right, tile.sums, rows, columns, depth, from == 0 ? 0 : 1);
                    }
                    tile.store(rows, columns, c, row * n + column, n);
                }
            }
        }
        return c;
    }

    private static void load(
            Dense matrix, int firstRow, int rows, int firstColumn, int columns, RowMap map, Pointer into) {
        inBands(rows, columns, (first, count, unusedColumn, unusedColumns) -> {
            double[] values = new double[columns];
            float[] lifted = new float[columns];
            Buffer buffer = into.asBuffer().position(first * columns);
            for (int row = first; row < first + count; row++) {
                matrix.copyRow(firstRow + row, firstColumn, columns, values);
                map.apply(values);
                if (buffer instanceof DoubleBuffer doubles) {
                    doubles.put(values);
                } else {
                    RoughProduct.lift(values, columns, lifted);
                    ((FloatBuffer) buffer).put(lifted);
                }
            }
        });
    }

    private static void inBands(int rows, int columns, Parallel.Tile band) {
        Parallel.tiles(rows, 1, VALUES_PER_BAND / columns, 1, band);
    }

    /** Adds left times right to so much of the sums. */
    static void add(Pointer left, Pointer right, Pointer sums, int m, int n, int k, float kept) {
        // OpenBLAS has threads of its own, and a fixed number of buffers for its callers.
        synchronized (OpenBlasProduct.class) {
            if (sums instanceof DoublePointer doubles) {
                cblas_dgemm(
                        CblasRowMajor,
                        CblasNoTrans,
                        CblasNoTrans,
                        m,
                        n,
                        k,
                        1,
                        (DoublePointer) left,
                        k,
                        (DoublePointer) right,
                        n,
                        kept,
                        doubles,
                        n);
            } else {
                cblas_sgemm(
                        CblasRowMajor,
                        CblasNoTrans,
                        CblasNoTrans,
                        m,
                        n,
                        k,
                        1,
                        (FloatPointer) left,
                        k,
                        (FloatPointer) right,
                        n,
                        kept,
                        (FloatPointer) sums,
                        n);
            }
        }
    }

    private void store(int rows, int columns, double[] into, int start, int stride) {
        inBands(rows, columns, (first, count, unusedColumn, unusedColumns) -> {
            float[] lifted = new float[columns];
            Buffer buffer = sums.asBuffer().position(first * columns);
            for (int row = first; row < first + count; row++) {
                if (buffer instanceof DoubleBuffer doubles) {
                    doubles.get(into, start + row * stride, columns);
                } else {
                    ((FloatBuffer) buffer).get(lifted);
                    RoughProduct.lower(lifted, into, start + row * stride);
                }
            }
        });
    }

    @Override
    public void close() {
        left.close();
        right.close();
        sums.close();
    }
}
