package dev.gemmguard.tensor.internal.io.stored;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * The content of a file.
 *
 * @param sizes the array's own dimensions, of which {@code values} keeps the last as its columns; complex values come in pairs
 * @param noise the RMS error that printing may have added; 0 for binary files
 * @param digits the most significant digits in any number of a text file
 * @param type that of a binary file
 * @param note what was taken as a header
 * @param otherReading the same file, where its first row may as well be a header as data
 * @param binary whether every number is exactly a binary one, as integers are
 */
public record Stored(
        String label,
        List<Integer> sizes,
        Dense values,
        double noise,
        int digits,
        boolean binary,
        Optional<ElementType> type,
        Optional<String> note,
        Optional<Stored> otherReading) {
    /** What the numbers stand for. */
    public enum Kind {
        REAL,
        BOOLEAN,
        COMPLEX
    }

    public static Stored exact(String label, List<Integer> sizes, Dense values, ElementType type) {
        return new Stored(label, sizes, values, 0, 0, true, Optional.of(type), Optional.empty(), Optional.empty());
    }

    public Stored read(Optional<String> how, Optional<Stored> other) {
        return new Stored(label, sizes, values, noise, digits, binary, type, how, other);
    }

    public Kind kind() {
        return type.map(ElementType::kind).orElse(Kind.REAL);
    }

    /** The format of its real numbers, or of the parts of its complex ones. Text and whole numbers have none. */
    public Optional<FloatFormat> format() {
        return type.map(known -> known == ElementType.C128
                        ? ElementType.F64
                        : known == ElementType.C64 ? ElementType.F32 : known)
                .flatMap(ElementType::format);
    }

    /** Refuses a result whose integers are so large that their last bits were lost in reading. */
    public void requireExact() {
        if (type.filter(ElementType::isWhole).isPresent() && values.find(value -> Math.abs(value) >= 0x1p53) >= 0) {
            throw new GemmGuardException(label + " holds integers of 2^53 or more, whose last bits cannot be judged");
        }
    }

    public Shaped shaped() {
        return Shaped.of(kind() == Kind.COMPLEX ? Sizes.followedBy(sizes, 2) : sizes, values);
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
        if (kind() == Kind.COMPLEX) {
            throw new GemmGuardException(label + ": holds complex numbers, but a matrix is real");
        }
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
