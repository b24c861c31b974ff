package dev.gemmguard.accuracy.internal.budget;

import dev.gemmguard.accuracy.internal.reference.Window;

/** How far the first replay in each row and each column raised the scale. Errors that pile up come from the operands' lines. */
final class LineWidenings {
    private final Window window;
    private final double[] rows;
    private final double[] columns;

    LineWidenings(Window window) {
        this.window = window;
        rows = new double[window.parts().length * window.rows().length];
        columns = new double[window.parts().length * window.columns().length];
    }

    void learn(int index, double widening) {
        if (rows[window.rowKey(index)] == 0) {
            rows[window.rowKey(index)] = widening;
        }
        if (columns[window.columnKey(index)] == 0) {
            columns[window.columnKey(index)] = widening;
        }
    }

    boolean knows(int index) {
        return of(index) > 0;
    }

    /** The smaller of the two, so that one awkward line excuses nothing in the lines that cross it. */
    double of(int index) {
        return Math.min(rows[window.rowKey(index)], columns[window.columnKey(index)]);
    }
}
