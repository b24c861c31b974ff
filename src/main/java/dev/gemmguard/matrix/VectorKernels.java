package dev.gemmguard.matrix;

import java.util.Arrays;

/** Whole products from kernels that take vectors. A product that is already of their shape is passed on without a copy. */
final class VectorKernels {
    private VectorKernels() {}

    static Gemm.FloatKernel byColumn(Gemm.MatrixVectorKernel kernel) {
        return (a, b, c, m, n, k) -> {
            for (int column = 0; column < n; column++) {
                float[] y = column(c, column, m, n);
                kernel.multiply(a, column(b, column, k, n), y, m, k);
                for (int row = 0; row < m && y != c; row++) {
                    c[row * n + column] = y[row];
                }
            }
        };
    }

    static Gemm.FloatKernel byElement(Gemm.DotKernel kernel) {
        return byColumn((a, x, y, m, k) -> {
            for (int row = 0; row < m; row++) {
                y[row] = kernel.dot(a.length == k ? a : Arrays.copyOfRange(a, row * k, (row + 1) * k), x);
            }
        });
    }

    private static float[] column(float[] matrix, int column, int rows, int columns) {
        if (matrix.length == rows) {
            return matrix;
        }
        float[] values = new float[rows];
        for (int row = 0; row < rows; row++) {
            values[row] = matrix[row * columns + column];
        }
        return values;
    }
}
