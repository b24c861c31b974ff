package dev.gemmguard.matrix.internal.io;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.matrix.internal.Dense;
import java.util.List;

/**
 * The content of a file.
 *
 * @param sizes the array's own dimensions, of which {@code matrix} keeps the last as its columns
 * @param resolution the error that printing may have added, relative to the values; 0 for binary files
 * @param digits the most significant digits in any number of a text file
 */
public record Stored(String label, List<Integer> sizes, Dense values, double resolution, int digits) {
    static Stored exact(String label, List<Integer> sizes, Dense values) {
        return new Stored(label, sizes, values, 0, 0);
    }

    /** The content as a matrix; a vector is a column. */
    public Dense matrix() {
        if (sizes.size() > 2) {
            throw new GemmGuardException(
                    label + ": has " + sizes.size() + " dimensions " + sizes + ", but a matrix has two");
        }
        return values;
    }

    public boolean isVector() {
        return sizes.size() < 2;
    }
}
