package dev.gemmguard.tensor.internal;

import dev.gemmguard.GemmGuardException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The rows and columns of one matrix. */
public record Size(int rows, int columns) {
    public static Size of(Dense matrix) {
        return new Size(matrix.rows(), matrix.columns());
    }

    /** A tensor as a matrix whose columns are its last dimension. */
    public static Size of(List<Integer> sizes) {
        return new Size(Sizes.withoutLast(sizes, 1).stream().reduce(1, Math::multiplyExact), Sizes.fromEnd(sizes, 1));
    }

    public static Size ofProduct(Dense a, Dense b) {
        if (a.columns() != b.rows()) {
            throw new GemmGuardException(
                    "cannot multiply " + of(a) + " by " + of(b) + ": A's columns must equal B's rows");
        }
        return new Size(a.rows(), b.columns());
    }

    public int elements() {
        return Math.multiplyExact(rows, columns);
    }

    @Override
    public String toString() {
        return rows + "x" + columns;
    }

    /** Reads {@code 1x128}; empty for any other text. */
    public static Optional<Size> parse(String text) {
        String[] parts = text.strip().split("\\s*[xX\u00d7,]\\s*", -1);
        return parts.length == 2 && Stream.of(parts).allMatch(part -> part.matches("[1-9]\\d{0,8}"))
                ? Optional.of(new Size(Integer.parseInt(parts[0]), Integer.parseInt(parts[1])))
                : Optional.empty();
    }
}
