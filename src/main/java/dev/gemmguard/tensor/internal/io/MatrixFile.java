package dev.gemmguard.tensor.internal.io;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A file whose header has been read and checked, but whose values have not, so that a job can be sized first.
 *
 * @param bytes the heap that loading takes
 * @param size the matrix's size; 0 by 0 for delimited text, which has no header
 */
public record MatrixFile(String label, long bytes, Size size, Supplier<Stored> loader) {
    private static final Pattern NAMED =
            Pattern.compile("(?is)(.*?\\.(?:npz|npy|safetensors|pt|pth|tar|bin|ckpt|gguf|index\\.json)):(.+)");

    /** Reads or parses a file. */
    interface Step<T> {
        T run() throws IOException;
    }

    /** Opens {@code file}, {@code file.npz:name} or {@code file.npy:type}. */
    public static MatrixFile open(String argument) {
        java.util.regex.Matcher named = NAMED.matcher(argument);
        try {
            return named.matches() ? open(Path.of(named.group(1)), named.group(2)) : open(Path.of(argument), null);
        } catch (InvalidPathException e) {
            throw new GemmGuardException(Text.quote(argument) + ": not a file name: " + e.getReason(), e);
        }
    }

    /** The files that an argument may be read from, whether or not they exist. */
    public static List<Path> filesOf(String argument) {
        java.util.regex.Matcher named = NAMED.matcher(argument);
        try {
            Path file = Path.of(named.matches() ? named.group(1) : argument);
            boolean hasShards = Files.isRegularFile(file)
                    && (Shards.isIndex(file) || file.toString().endsWith(".safetensors"));
            return Stream.concat(Stream.of(file), hasShards ? Shards.of(file).files().stream() : Stream.empty())
                    .toList();
        } catch (InvalidPathException notAFile) {
            return List.of();
        }
    }

    /** The first bytes decide the format, so a wrong extension does no harm. */
    public static MatrixFile open(Path file, @Nullable String name) {
        return guarded(file, () -> {
            if (Files.exists(file) && !Files.isRegularFile(file)) {
                throw new GemmGuardException(file + ": is a folder or a pipe, not a file");
            }
            String start;
            try (InputStream in = Files.newInputStream(file)) {
                start = new String(in.readNBytes(9), StandardCharsets.ISO_8859_1);
            }
            String lowerName = file.toString().toLowerCase(Locale.ROOT);
            if (start.isEmpty()) {
                throw new GemmGuardException(file + ": the file is empty");
            }
            boolean npy = start.startsWith(Npy.MAGIC);
            if (start.startsWith("\u0080\2\u008a\n")) {
                throw new GemmGuardException(file
                        + ": in the format that PyTorch wrote before 1.6; load it, and save it again with torch.save");
            }
            if (!npy
                    && start.startsWith("PK\3\4")
                    && (lowerName.matches("(?s).*\\.pth?(\\.tar)?") || TorchFile.recognises(file))) {
                return TorchFile.open(file, name);
            }
            if (start.startsWith("PK\3\4") || (!npy && lowerName.endsWith(".npz"))) {
                return Npz.open(file, name);
            }
            if (start.startsWith(Gguf.MAGIC) || (!npy && lowerName.endsWith(".gguf"))) {
                return Gguf.open(file, name);
            }
            if (start.endsWith("\0\0\0\0{") || (!npy && lowerName.endsWith(".safetensors")) || Shards.isIndex(file)) {
                return Checkpoint.open(Shards.of(file), name);
            }
            if (npy || lowerName.endsWith(".npy")) {
                return Npy.open(file, name);
            }
            if (name != null) {
                throw new GemmGuardException(
                        file + ": holds one unnamed array, so there is no " + Text.quote(name) + " in it");
            }
            long bytes = 6 * Files.size(file);
            boolean market = MatrixMarket.recognises(file) || lowerName.endsWith(".mtx");
            return market
                    ? MatrixMarket.open(file)
                    : of(file, file.toString(), bytes, new Size(0, 0), () -> DelimitedText.read(file));
        });
    }

    /** A tensor that is already in memory. */
    public static MatrixFile holding(Stored stored) {
        return new MatrixFile(stored.label(), 0, Size.of(stored.values()), () -> stored);
    }

    static MatrixFile of(Path file, String label, long bytes, Size size, Step<Stored> load) {
        return new MatrixFile(label, bytes, size, () -> guarded(file, load));
    }

    public Stored load() {
        Memory.require(bytes, label);
        return loader.get();
    }

    static <T> T guarded(Path file, Step<T> step) {
        try {
            return step.run();
        } catch (IOException e) {
            throw Disk.failure(file, e);
        } catch (UncheckedIOException e) {
            throw Disk.failure(file, Objects.requireNonNull(e.getCause()));
        }
    }

    /** The array to read from an archive: the named one, or the only one. */
    static String choose(Path file, @Nullable String name, List<String> names) {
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
    static List<Integer> checkedSizes(String label, List<BigInteger> claimed) {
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

    static Size asMatrix(List<Integer> sizes) {
        return sizes.size() >= 2 ? Size.of(sizes) : new Size(sizes.isEmpty() ? 1 : sizes.get(0), 1);
    }
}
