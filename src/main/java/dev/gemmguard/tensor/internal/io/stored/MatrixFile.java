package dev.gemmguard.tensor.internal.io.stored;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.internal.Names;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A file whose header has been read and checked, but whose values have not, so that a job can be sized first.
 *
 * @param bytes the heap that loading takes
 * @param size the matrix's size; 0 by 0 for delimited text, which has no header
 */
public record MatrixFile(String label, long bytes, Size size, Supplier<Stored> loader) {

    /** Reads or parses a file. */
    public interface Step<T> {
        T run() throws IOException;
    }

    /** A tensor that is already in memory. */
    public static MatrixFile holding(Stored stored) {
        return new MatrixFile(stored.label(), 0, Size.of(stored.values()), () -> stored);
    }

    public static MatrixFile of(Path file, String label, long bytes, Size size, Step<Stored> load) {
        return new MatrixFile(label, bytes, size, () -> guarded(file, load));
    }

    public Stored load() {
        Stored stored = loadEvenIfEmpty();
        if (stored.sizes().contains(0)) {
            throw new GemmGuardException(label + ": the shape " + stored.sizes() + " holds no elements");
        }
        return stored;
    }

    /** A model's input may be empty, as a cache is at first. */
    public Stored loadEvenIfEmpty() {
        Memory.require(bytes, label);
        return loader.get();
    }

    public static <T> T guarded(Path file, Step<T> step) {
        try {
            return step.run();
        } catch (IOException e) {
            throw Disk.failure(file, e);
        } catch (UncheckedIOException e) {
            throw Disk.failure(file, Objects.requireNonNull(e.getCause()));
        }
    }

    /** The array to read from an archive: the named one, or the only one. */
    public static String choose(Path file, @Nullable String name, List<String> names) {
        if (name == null && names.size() == 1) {
            return names.get(0);
        }
        if (name != null && names.contains(name)) {
            return name;
        }
        if (names.isEmpty()) {
            throw new GemmGuardException(file + ": holds no arrays");
        }
        // A checkpoint has hundreds, so those are shown that start most like the name.
        List<String> some = names.stream()
                .sorted(Comparator.comparingInt(each -> name == null || names.size() <= 30
                        ? 0
                        : -Arrays.mismatch(each.toCharArray(), name.toCharArray())))
                .limit(30)
                .toList();
        throw new GemmGuardException(
                name != null
                        ? file + ": " + Names.unknown("array", name, some)
                        : file + ": holds " + names.size() + " arrays (" + String.join(", ", some)
                                + "); name one, as in " + file + ":" + names.get(0));
    }

    /** Checks claimed sizes against the limit, and returns them as integers. */
    public static List<Integer> checkedSizes(String label, List<BigInteger> claimed) {
        BigInteger count = claimed.stream().reduce(BigInteger.ONE, BigInteger::multiply);
        if (claimed.stream().anyMatch(size -> size.signum() <= 0)) {
            throw new GemmGuardException(label + ": the shape " + claimed + " holds no elements");
        }
        if (count.compareTo(BigInteger.valueOf(Dense.MAX_ELEMENTS)) > 0) {
            throw new GemmGuardException(
                    label + ": the header claims the shape " + claimed + ", which is past the limit of 2^30 elements"
                            + (claimed.size() > 2 ? "; name one entry, as in NAME[0]" : ""));
        }
        return claimed.stream().map(BigInteger::intValue).toList();
    }

    public static Size asMatrix(List<Integer> sizes) {
        return sizes.size() >= 2 ? Size.of(sizes) : new Size(sizes.isEmpty() ? 1 : sizes.get(0), 1);
    }
}
