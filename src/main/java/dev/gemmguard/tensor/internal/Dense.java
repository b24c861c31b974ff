package dev.gemmguard.tensor.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Rounding;
import java.util.Objects;
import java.util.function.DoublePredicate;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Values in rows; a tensor's columns are its last dimension. It wraps arrays without copying, so callers must not change them. */
public class Dense {
    public static final int MAX_ELEMENTS = 1 << 30;
    /** The rows that are transposed together, few enough to stay in the cache. */
    private static final int BAND = 16;

    private static final float[] NO_FLOATS = {};
    private static final double[] NO_DOUBLES = {};

    private final int rows;
    private final int columns;
    private final float[] floats;
    private final double[] doubles;
    private final boolean wide;

    /** The value at a row and column. */
    public interface Generator {
        double at(int row, int column);
    }

    private Dense(int rows, int columns, float[] floats, double[] doubles, boolean wide) {
        int length = wide ? doubles.length : floats.length;
        if (rows < 0 || columns < 0 || (long) rows * columns != length) {
            throw new GemmGuardException("a " + rows + "x" + columns + " matrix cannot hold " + length + " values");
        }
        this.rows = rows;
        this.columns = columns;
        this.floats = floats;
        this.doubles = doubles;
        this.wide = wide;
    }

    /** The same values, for a subclass that knows how they were stored. */
    protected Dense(Dense values) {
        this(values.rows, values.columns, values.floats, values.doubles, values.wide);
    }

    public static Dense wrap(int rows, int columns, float[] values) {
        return new Dense(rows, columns, values, NO_DOUBLES, false);
    }

    public static Dense wrap(int rows, int columns, double[] values) {
        return new Dense(rows, columns, NO_FLOATS, values, true);
    }

    /** Calls the generator in row-major order, and stores float64 if {@code wide} and float32 otherwise. */
    public static Dense generate(int rows, int columns, boolean wide, Generator generator) {
        Dense matrix = blank(rows, columns, wide);
        for (int row = 0, index = 0; row < rows; row++) {
            for (int column = 0; column < columns; column++, index++) {
                if (wide) {
                    matrix.doubles[index] = generator.at(row, column);
                } else {
                    matrix.floats[index] = (float) generator.at(row, column);
                }
            }
        }
        return matrix;
    }

    private static Dense blank(int rows, int columns, boolean wide) {
        return wide ? wrap(rows, columns, new double[rows * columns]) : wrap(rows, columns, new float[rows * columns]);
    }

    public int rows() {
        return rows;
    }

    public int columns() {
        return columns;
    }

    public int size() {
        return rows * columns;
    }

    /** Whether the values are stored as float64. */
    public boolean isWide() {
        return wide;
    }

    public double get(int row, int column) {
        return at(Objects.checkIndex(row, rows) * columns + Objects.checkIndex(column, columns));
    }

    public double at(int index) {
        return wide ? doubles[index] : floats[index];
    }

    /** Copies part of a row to the start of {@code into}. */
    public void copyRow(int row, int firstColumn, int count, double[] into) {
        int offset = row * columns + firstColumn;
        if (wide) {
            System.arraycopy(doubles, offset, into, 0, count);
        } else {
            for (int column = 0; column < count; column++) {
                into[column] = floats[offset + column];
            }
        }
    }

    public double[] row(int row) {
        double[] values = new double[columns];
        copyRow(row, 0, columns, values);
        return values;
    }

    public double[] column(int column) {
        double[] values = new double[rows];
        for (int row = 0; row < rows; row++) {
            values[row] = at(row * columns + column);
        }
        return values;
    }

    public Dense transposed() {
        Dense turned = blank(columns, rows, wide);
        for (int first = 0; first < rows; first += BAND) {
            int end = Math.min(rows, first + BAND);
            for (int column = 0; column < columns; column++) {
                for (int row = first; row < end; row++) {
                    if (wide) {
                        turned.doubles[column * rows + row] = doubles[row * columns + column];
                    } else {
                        turned.floats[column * rows + row] = floats[row * columns + column];
                    }
                }
            }
        }
        return turned;
    }

    public Dense reshaped(int newRows, int newColumns) {
        return newRows == rows && newColumns == columns ? this : new Dense(newRows, newColumns, floats, doubles, wide);
    }

    /** The same values, stored as float64 or rounded to float32. */
    public Dense stored(boolean asWide) {
        return asWide == wide ? this : asWide ? wrap(rows, columns, toDoubles()) : wrap(rows, columns, toFloats());
    }

    public Dense map(boolean wideResult, DoubleUnaryOperator function) {
        return generate(rows, columns, wideResult, (row, column) -> function.applyAsDouble(at(row * columns + column)));
    }

    /** As {@link #map} would give, but quick enough for all of a model's weights. */
    public Dense rounded(FloatFormat format, Rounding rounding) {
        if (format == FloatFormat.FP64) {
            return this;
        }
        float[] values = new float[size()];
        for (int index = 0; index < values.length; index++) {
            values[index] = (float) format.round(at(index), rounding);
        }
        return wrap(rows, columns, values);
    }

    /** The given rows, which may repeat. */
    public Dense selectRows(int[] chosen) {
        if (chosen.length == rows && IntStream.range(0, rows).allMatch(row -> chosen[row] == row)) {
            return this;
        }
        Dense some = blank(chosen.length, columns, wide);
        for (int row = 0; row < chosen.length; row++) {
            System.arraycopy(
                    wide ? doubles : floats,
                    chosen[row] * columns,
                    wide ? some.doubles : some.floats,
                    row * columns,
                    columns);
        }
        return some;
    }

    /** The given columns, in ascending order and without repeats. */
    public Dense selectColumns(int[] chosen) {
        return chosen.length == columns
                ? this
                : generate(rows, chosen.length, wide, (row, column) -> at(row * columns + chosen[column]));
    }

    /** The values at some indices, as one row. */
    public Dense pick(int[] indices) {
        Dense picked = blank(1, indices.length, wide);
        for (int at = 0; at < indices.length; at++) {
            if (wide) {
                picked.doubles[at] = doubles[indices[at]];
            } else {
                picked.floats[at] = floats[indices[at]];
            }
        }
        return picked;
    }

    /** As {@link #toDoubles}, but with no copy where none is needed, so callers must not change it. */
    public double[] asDoubles() {
        return wide ? doubles : toDoubles();
    }

    /** The index of the first value that matches, or -1. */
    public int find(DoublePredicate test) {
        for (int index = 0; index < size(); index++) {
            if (test.test(at(index))) {
                return index;
            }
        }
        return -1;
    }

    public float[] toFloats() {
        if (!wide) {
            return floats.clone();
        }
        float[] values = new float[doubles.length];
        for (int index = 0; index < values.length; index++) {
            values[index] = (float) doubles[index];
        }
        return values;
    }

    public double[] toDoubles() {
        double[] values = new double[size()];
        copyRow(0, 0, values.length, values);
        return values;
    }

    /** Equal when the sizes and the values' bits are, however they are stored. */
    @Override
    public final boolean equals(@Nullable Object other) {
        return other instanceof Dense that
                && rows == that.rows
                && columns == that.columns
                && IntStream.range(0, size()).allMatch(index -> Double.compare(at(index), that.at(index)) == 0);
    }

    @Override
    public final int hashCode() {
        return IntStream.range(0, size()).reduce(columns, (hash, index) -> 31 * hash + Double.hashCode(at(index)));
    }

    @Override
    public String toString() {
        return rows + "x" + columns + (wide ? " float64" : " float32");
    }
}
