package dev.gemmguard.tensor.internal.io.array;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.ReadableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;
import org.jspecify.annotations.Nullable;

/** NumPy's {@code .npz} archives, stored or deflated. */
public final class Npz {
    /** Deflate cannot shrink anything further than this. */
    static final long BEST_COMPRESSION = 1032;

    private Npz() {}

    private interface Use<T> {
        T apply(Npy.Header header, ReadableByteChannel data, BooleanSupplier isIntact) throws IOException;
    }

    public static MatrixFile open(Path file, @Nullable String name) throws IOException {
        Npy.Header checked = withEntry(file, name, (header, data, isIntact) -> header);
        return MatrixFile.of(
                file,
                checked.label(),
                checked.heapBytes(),
                MatrixFile.asMatrix(checked.sizes()),
                () -> withEntry(file, name, (header, data, isIntact) -> {
                    Stored stored = header.read(data);
                    if (!isIntact.getAsBoolean()) {
                        throw new GemmGuardException(
                                header.label() + ": damaged: the data does not match the archive's checksum");
                    }
                    return stored;
                }));
    }

    private static <T> T withEntry(Path file, @Nullable String name, Use<T> use) throws IOException {
        try (ZipFile zip = new ZipFile(file.toFile())) {
            List<String> names = zip.stream()
                    .map(ZipEntry::getName)
                    .filter(entry -> entry.endsWith(".npy") && !entry.startsWith("__MACOSX/"))
                    .map(entry -> entry.substring(0, entry.length() - 4))
                    .toList();
            // An array's name may be followed by its type.
            int colon = name == null || names.contains(name) ? -1 : name.lastIndexOf(':');
            String declared = name == null || colon < 0 ? null : name.substring(colon + 1);
            String chosen = MatrixFile.choose(file, name == null || colon < 0 ? name : name.substring(0, colon), names);
            ZipEntry entry = Objects.requireNonNull(zip.getEntry(chosen + ".npy"));
            if (entry.getSize() / (entry.getMethod() == ZipEntry.STORED ? 1 : BEST_COMPRESSION) > Files.size(file)) {
                throw new ZipException(
                        chosen + " claims " + entry.getSize() + " bytes, more than the archive can hold");
            }
            CRC32 checksum = new CRC32();
            try (ReadableByteChannel data =
                    Channels.newChannel(new CheckedInputStream(zip.getInputStream(entry), checksum))) {
                return use.apply(
                        Npy.header(data, entry.getSize(), file + ":" + chosen, declared),
                        data,
                        () -> checksum.getValue() == entry.getCrc());
            }
        } catch (ZipException | IllegalArgumentException e) {
            throw new GemmGuardException(file + ": truncated, damaged or not an .npz archive: " + e.getMessage(), e);
        }
    }
}
