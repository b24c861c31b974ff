package dev.gemmguard.accuracy.internal;

/** How far the first replay in each row and each column raised the scale. Errors that pile up come from the operands' lines. */
final class LineWidenings {
    private final int width;
    private final int perPart;
    private final double[] rows;
    private final double[] columns;

    LineWidenings(Window window) {
        width = window.columns().length;
        perPart = window.perPart();
        rows = new double[window.parts().length * window.rows().length];
        columns = new double[window.parts().length * width];
    }

    void learn(int index, double widening) {
        if (rows[index / width] == 0) {
            rows[index / width] = widening;
        }
        if (columns[column(index)] == 0) {
            columns[column(index)] = widening;
        }
    }

    boolean knows(int index) {
        return of(index) > 0;
    }

    /** The smaller of the two, so that one awkward line excuses nothing in the lines that cross it. */
    double of(int index) {
        return Math.min(rows[index / width], columns[column(index)]);
    }

    private int column(int index) {
        return index / perPart * width + index % width;
    }
}
