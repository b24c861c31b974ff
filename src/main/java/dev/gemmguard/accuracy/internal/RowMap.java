package dev.gemmguard.accuracy.internal;

/** Changes a row of an operand in place. */
interface RowMap {
    RowMap NONE = row -> {};
    RowMap SQUARE = row -> square(row, 1);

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
