package dev.gemmguard.tensor.internal.io;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.List;

/**
 * The content of a file.
 *
 * @param sizes the array's own dimensions, of which {@code matrix} keeps the last as its columns
 * @param noise the RMS error that printing may have added; 0 for binary files
 * @param digits the most significant digits in any number of a text file
 * @param binary whether every number is exactly a binary one, as integers are
 */
public record Stored(String label, List<Integer> sizes, Dense values, double noise, int digits, boolean binary) {
    static Stored exact(String label, List<Integer> sizes, Dense values) {
        return new Stored(label, sizes, values, 0, 0, true);
    }

    /** The noise relative to the values, taking exactly binary numbers to be meant as they are. */
    public double relativeNoise() {
        return binary
                ? 0
                : noise
                        / Math.sqrt(Arrays.stream(values.toDoubles())
                                        .filter(Double::isFinite)
                                        .map(value -> value * value)
                                        .sum()
                                / values.size());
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
