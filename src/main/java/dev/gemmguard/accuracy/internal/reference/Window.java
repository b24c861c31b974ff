package dev.gemmguard.accuracy.internal.reference;

import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The elements of a result that a check covers: some rows and columns of some parts, each in ascending order. */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record Window(Computation of, int[] parts, int[] rows, int[] columns) {
    public static Window all(Computation of) {
        return new Window(
                of,
                range(of.parts()),
                range(of.partSize().rows()),
                range(of.partSize().columns()));
    }

    private static int[] range(int size) {
        return IntStream.range(0, size).toArray();
    }

    public Window only(int part) {
        return new Window(of, new int[] {part}, rows, columns);
    }

    public Window with(int[] someRows, int[] someColumns) {
        return new Window(of, parts, someRows, someColumns);
    }

    public int perPart() {
        return rows.length * columns.length;
    }

    public int size() {
        return parts.length * perPart();
    }

    /** Where an element lies in the whole result. */
    public int indexInResult(int index) {
        return of.indexInC(part(index), row(index), column(index));
    }

    public int wholeSize() {
        return of.parts() * of.partSize().elements();
    }

    public int part(int index) {
        return parts[index / perPart()];
    }

    public int row(int index) {
        return rows[index / columns.length % rows.length];
    }

    public int column(int index) {
        return columns[index % columns.length];
    }

    /** The covered elements, with the parts one below another. */
    public Dense cut(Dense result) {
        return of.isInRowOrder() && size() == wholeSize()
                ? result
                : Dense.generate(
                        parts.length * rows.length,
                        columns.length,
                        result.isWide(),
                        (row, column) -> result.at(
                                of.indexInC(parts[row / rows.length], rows[row % rows.length], columns[column])));
    }

    /** At most so many elements, where a few rows cross a few columns in a few parts. */
    public int[] grid(int most) {
        int[] someParts = Spread.indices(parts.length, Math.max(4, most / perPart()));
        int each = Math.max(1, most / someParts.length);
        int[] someRows = Spread.indices(rows.length, Math.max((int) Math.sqrt(each), each / columns.length));
        int[] someColumns = Spread.indices(columns.length, each / someRows.length);
        return IntStream.of(someParts)
                .flatMap(part -> IntStream.of(someRows)
                        .flatMap(row -> IntStream.of(someColumns)
                                .map(column -> part * perPart() + row * columns.length + column)))
                .toArray();
    }

    /** An element's index along each of the result's axes. */
    public int[] coordinates(int index) {
        List<Integer> sizes = of.resultSizes();
        int[] coordinates = new int[sizes.size()];
        for (int axis = sizes.size() - 1, rest = indexInResult(index); axis >= 0; rest /= sizes.get(axis--)) {
            coordinates[axis] = rest % sizes.get(axis);
        }
        return coordinates;
    }

    /** An element in the operation's own terms. */
    public String place(int index) {
        int[] at = coordinates(index);
        List<String> axes = of.axes();
        return axes.equals(List.of("row", "column"))
                ? "C[" + at[0] + ", " + at[1] + "]"
                : IntStream.range(0, at.length)
                        .mapToObj(axis -> axes.get(axis) + " " + at[axis])
                        .collect(Collectors.joining(", "));
    }

    /** The row of A behind an element is the same for all elements with the same key. */
    public int rowKey(int index) {
        return index / columns.length;
    }

    public int columnKey(int index) {
        return index / perPart() * columns.length + index % columns.length;
    }
}
