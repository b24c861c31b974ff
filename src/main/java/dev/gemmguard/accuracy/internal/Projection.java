package dev.gemmguard.accuracy.internal;

import dev.gemmguard.accuracy.internal.reference.RowMap;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.List;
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
    static final int MAGNITUDES = DIRECTIONS;
    static final int SQUARES = DIRECTIONS + 1;
    static final Projection NONE = new Projection(new double[0][]);
    private static final int BANDS = 16;
    private static final int TOGETHER = 4;

    /** Each sign is divided by the size of its line, so that a few large lines cannot drown the others. */
    static Projection random(double[] sizes, long seed) {
        Random random = new Random(seed);
        double[][] vectors = new double[SQUARES + 1][sizes.length];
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
                squares[row] = RowSums.dot(values, values);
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

    /** What one pass over a matrix gives: an entry for each row, and one for each column. */
    record Sweep(Projection rows, Projection columns) {}

    /** The matrix times the vectors on its right, and those on its left times the matrix. Either may be {@link #NONE}. */
    static Sweep sweep(Projection left, Dense matrix, UnaryOperator<double[]> rounding, Projection right) {
        double[][] ofRows = new double[right.vectors.length][matrix.rows()];
        List<double[][]> bands = Parallel.map(matrix.rows(), Parallel.ceilDiv(matrix.rows(), BANDS), (from, to) -> {
            double[][] sums = new double[left.vectors.length][matrix.columns()];
            double[][] stored = new double[TOGETHER][matrix.columns()];
            for (int first = from; first < to; first += TOGETHER) {
                double[][] rows = new double[Math.min(TOGETHER, to - first)][];
                for (int row = 0; row < rows.length; row++) {
                    matrix.copyRow(first + row, 0, matrix.columns(), stored[row]);
                    rows[row] = rounding.apply(stored[row]);
                    if (ofRows.length > 0) {
                        right.dots(rows[row], ofRows, first + row);
                    }
                }
                for (int vector = 0; vector < sums.length; vector++) {
                    left.addRows(vector, first, rows, sums[vector]);
                }
            }
            return sums;
        });
        double[][] ofColumns = bands.get(0);
        for (double[][] band : bands.subList(1, bands.size())) {
            IntStream.range(0, band.length).forEach(vector -> RowSums.addOne(ofColumns[vector], 1, band[vector]));
        }
        return new Sweep(new Projection(ofRows), new Projection(ofColumns));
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
        double[] sums = {s0, s1, s2, s3, magnitudes, squares};
        for (int vector = 0; vector < sums.length; vector++) {
            out[vector][row] = sums[vector];
        }
    }

    /** The last two vectors turn the rows into their magnitudes, and then into their squares. */
    private void addRows(int vector, int first, double[][] rows, double[] sums) {
        for (double[] row : rows) {
            if (vector == MAGNITUDES) {
                RowMap.magnitude(row, 1);
            } else if (vector == SQUARES) {
                RowMap.square(row, 1);
            }
        }
        RowSums.add(sums, Arrays.copyOfRange(vectors[vector], first, first + rows.length), rows, rows.length);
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
