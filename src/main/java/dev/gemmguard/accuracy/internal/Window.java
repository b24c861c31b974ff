package dev.gemmguard.accuracy.internal;

import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.util.stream.IntStream;

/** The rows and columns of a whole result that a {@link Reference} covers, in ascending order. */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record Window(Size whole, int[] rows, int[] columns) {
    static Window all(Size whole) {
        return new Window(
                whole,
                IntStream.range(0, whole.rows()).toArray(),
                IntStream.range(0, whole.columns()).toArray());
    }

    int row(int index) {
        return rows[index / columns.length];
    }

    int column(int index) {
        return columns[index % columns.length];
    }

    Dense cut(Dense result) {
        return result.selectRows(rows).selectColumns(columns);
    }
}
