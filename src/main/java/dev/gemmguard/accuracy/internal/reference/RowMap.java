package dev.gemmguard.accuracy.internal.reference;

import java.util.Arrays;

/** Changes a row of an operand in place. */
public interface RowMap {
    RowMap NONE = row -> {};
    RowMap SQUARE = row -> square(row, 1);

    RowMap FINITE = row -> Arrays.setAll(row, at -> Double.isFinite(row[at]) ? row[at] : 0);

    void apply(double[] row);

    /** Scales first, so that the squares stay in range. */
    static void square(double[] row, double scale) {
        for (int j = 0; j < row.length; j++) {
            row[j] = (row[j] * scale) * (row[j] * scale);
        }
    }

    static void scale(double[] row, double scale) {
        for (int j = 0; j < row.length; j++) {
            row[j] *= scale;
        }
    }

    static void magnitude(double[] row, double scale) {
        for (int j = 0; j < row.length; j++) {
            row[j] = Math.abs(row[j]) * scale;
        }
    }
}
