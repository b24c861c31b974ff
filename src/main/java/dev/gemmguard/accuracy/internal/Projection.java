package dev.gemmguard.accuracy.internal;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/**
 * A matrix applied to random sign vectors. Two more vectors carry along the sums of squares and of magnitudes, from
 * which the budget of a whole row or column follows.
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record Projection(double[][] vectors) {
    static final int DIRECTIONS = 4;
    static final int SQUARES = DIRECTIONS;
    static final int MAGNITUDES = DIRECTIONS + 1;

    /** Each sign is divided by the size of its line, so that a few large lines cannot drown the others. */
    static Projection random(double[] sizes, long seed) {
        Random random = new Random(seed);
        double[][] vectors = new double[MAGNITUDES + 1][sizes.length];
        for (int line = 0; line < sizes.length; line++) {
            double weight = sizes[line] > 0 && Double.isFinite(sizes[line]) ? 1 / sizes[line] : 1;
            for (int vector = 0; vector < DIRECTIONS; vector++) {
                vectors[vector][line] = random.nextBoolean() ? -weight : weight;
            }
            vectors[SQUARES][line] = weight * weight;
            vectors[MAGNITUDES][line] = weight;
        }
        return new Projection(vectors);
    }

    /** The length of each row or column of a matrix. */
    static double[] norms(Dense matrix, boolean ofRows) {
        double[] squares = new double[ofRows ? matrix.rows() : matrix.columns()];
        double[] values = new double[matrix.columns()];
        for (int row = 0; row < matrix.rows(); row++) {
            matrix.copyRow(row, 0, values.length, values);
            if (ofRows) {
                squares[row] = ProductSample.dot(values, values);
            } else {
                addSquares(squares, values);
            }
        }
        return DoubleStream.of(squares).map(Math::sqrt).toArray();
    }

    private static void addSquares(double[] squares, double[] values) {
        for (int j = 0; j < squares.length; j++) {
            squares[j] += values[j] * values[j];
        }
    }

    /** The matrix times these vectors: one entry per row. */
    Projection alongRows(Dense matrix, UnaryOperator<double[]> rounding) {
        double[][] out = new double[vectors.length][matrix.rows()];
        Parallel.tiles(matrix.rows(), 1, 64, 1, (first, rows, unusedColumn, unusedColumns) -> {
            double[] values = new double[matrix.columns()];
            for (int row = first; row < first + rows; row++) {
                matrix.copyRow(row, 0, values.length, values);
                dots(rounding.apply(values), out, row);
            }
        });
        return new Projection(out);
    }

    /** Six sums in one loop, because a single chain of additions would wait on itself. */
    private void dots(double[] values, double[][] out, int row) {
        double[] v0 = vectors[0];
        double[] v1 = vectors[1];
        double[] v2 = vectors[2];
        double[] v3 = vectors[3];
        double[] forSquares = vectors[SQUARES];
        double[] forMagnitudes = vectors[MAGNITUDES];
        double s0 = 0;
        double s1 = 0;
        double s2 = 0;
        double s3 = 0;
        double squares = 0;
        double magnitudes = 0;
        for (int j = 0; j < values.length; j++) {
            double value = values[j];
            s0 += value * v0[j];
            s1 += value * v1[j];
            s2 += value * v2[j];
            s3 += value * v3[j];
            squares += value * value * forSquares[j];
            magnitudes += Math.abs(value) * forMagnitudes[j];
        }
        double[] sums = {s0, s1, s2, s3, squares, magnitudes};
        for (int vector = 0; vector < sums.length; vector++) {
            out[vector][row] = sums[vector];
        }
    }

    /** These vectors times the matrix: one entry per column. */
    Projection alongColumns(Dense matrix, UnaryOperator<double[]> rounding) {
        double[][] out = new double[vectors.length][matrix.columns()];
        Parallel.tiles(1, matrix.columns(), 1, 1024, (unusedRow, unusedRows, first, columns) -> {
            double[][] sums = new double[vectors.length][columns];
            double[] stored = new double[columns];
            for (int row = 0; row < matrix.rows(); row++) {
                matrix.copyRow(row, first, columns, stored);
                double[] values = rounding.apply(stored);
                for (int vector = 0; vector < DIRECTIONS; vector++) {
                    RowSums.addOne(sums[vector], vectors[vector][row], values);
                }
                addSizes(sums[SQUARES], vectors[SQUARES][row], sums[MAGNITUDES], vectors[MAGNITUDES][row], values);
            }
            for (int vector = 0; vector < sums.length; vector++) {
                System.arraycopy(sums[vector], 0, out[vector], first, columns);
            }
        });
        return new Projection(out);
    }

    private static void addSizes(
            double[] squares, double forSquares, double[] magnitudes, double forMagnitudes, double[] values) {
        for (int j = 0; j < values.length; j++) {
            squares[j] += values[j] * values[j] * forSquares;
            magnitudes[j] += Math.abs(values[j]) * forMagnitudes;
        }
    }

    /** The RMS over the directions, which estimates the norm of one row or column. */
    double size(int line) {
        return Math.sqrt(IntStream.range(0, DIRECTIONS)
                        .mapToDouble(vector -> vectors[vector][line] * vectors[vector][line])
                        .sum()
                / DIRECTIONS);
    }

    /** The RMS difference over the directions, at one row or column. */
    double distance(Projection other, int line) {
        double squares = 0;
        for (int vector = 0; vector < DIRECTIONS; vector++) {
            squares += Math.pow(vectors[vector][line] - other.vectors[vector][line], 2);
        }
        return Math.sqrt(squares / DIRECTIONS);
    }
}
