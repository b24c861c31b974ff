package dev.gemmguard.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gemmguard.GemmGuardException;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.locks.Lock;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.input.BOMInputStream;

/** Reading text as people save it, and writing so that no reader sees half a file. */
public final class Disk {
    private static final long LARGEST_TEXT = 256L << 20;

    private static final int MOST_LINKS = 40;

    private Disk() {}

    /** Writes the content of a file. */
    public interface Content {
        void writeTo(OutputStream out) throws IOException;
    }

    public static BufferedReader reader(Path file) throws IOException {
        // Windows PowerShell's redirection and Excel's "Unicode text" write UTF-16.
        BOMInputStream in = BOMInputStream.builder()
                .setInputStream(new BufferedInputStream(Files.newInputStream(file)))
                .setByteOrderMarks(ByteOrderMark.UTF_8, ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE)
                .get();
        return new BufferedReader(
                new InputStreamReader(in, Objects.requireNonNullElse(in.getBOMCharsetName(), "UTF-8")));
    }

    /** The whole text, without a byte-order mark and with Unix line ends. */
    public static String read(Path file) {
        try (BufferedReader reader = reader(file)) {
            if (Files.size(file) > LARGEST_TEXT) {
                throw new GemmGuardException(file + ": larger than the limit of 256 MiB");
            }
            Memory.require(8 * Files.size(file), file.toString());
            return reader.lines().map(line -> line + "\n").collect(Collectors.joining());
        } catch (IOException e) {
            throw failure(file, e);
        } catch (UncheckedIOException e) {
            throw failure(file, Objects.requireNonNull(e.getCause()));
        }
    }

    /** A text packaged in the jar. */
    public static String resource(String path) {
        try (InputStream in = Disk.class.getResourceAsStream(path)) {
            return new String(Objects.requireNonNull(in, path).readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static void write(Path file, String text) {
        write(file, out -> out.write(text.getBytes(UTF_8)));
    }

    public static void write(Path file, Content content) {
        Lock running = Shutdown.delay();
        running.lock();
        try {
            Path target = behindLinks(file);
            Path draft = target.resolveSibling("." + UUID.randomUUID() + ".tmp");
            Files.createDirectories(Objects.requireNonNull(draft.getParent()));
            try {
                try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(draft))) {
                    content.writeTo(out);
                }
                Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
            } finally {
                Files.deleteIfExists(draft);
            }
        } catch (IOException e) {
            throw failure(file, e);
        } finally {
            running.unlock();
        }
    }

    /** A link must stay one, or whatever shares its file would go on with the old content. */
    private static Path behindLinks(Path file) throws IOException {
        Path target = file.toAbsolutePath();
        for (int links = 0; Files.isSymbolicLink(target); links++) {
            if (links == MOST_LINKS) {
                throw new IOException("its links lead in a circle");
            }
            target = target.resolveSibling(Files.readSymbolicLink(target));
        }
        return target;
    }

    /** Whether two paths lead to one file, through any links. */
    public static boolean isSame(Path one, Path other) {
        try {
            return Files.exists(one) && Files.exists(other) && Files.isSameFile(one, other);
        } catch (IOException e) {
            throw failure(one, e);
        }
    }

    /** The files in a folder with the given ending, sorted; none if the folder is absent. */
    public static List<Path> list(Path folder, String ending) {
        if (!Files.isDirectory(folder)) {
            return List.of();
        }
        try (Stream<Path> files = Files.list(folder)) {
            return files.filter(file -> file.toString().endsWith(ending))
                    .sorted()
                    .toList();
        } catch (IOException e) {
            throw failure(folder, e);
        }
    }

    public static void delete(Path file) {
        try {
            Files.deleteIfExists(file);
        } catch (IOException e) {
            throw failure(file, e);
        }
    }

    /** Runs the action while no other thread or process runs one for the same folder. */
    public static synchronized <T> T locked(Path folder, Supplier<T> action) {
        // A file lock belongs to the whole JVM, hence the monitor as well.
        try {
            Files.createDirectories(folder);
            try (FileChannel channel = FileChannel.open(
                            folder.resolve(".lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
                    FileLock unused = channel.lock()) {
                return action.get();
            }
        } catch (IOException e) {
            throw failure(folder, e);
        }
    }

    public static GemmGuardException failure(Path file, IOException e) {
        String cause = e instanceof FileSystemException system && system.getReason() != null
                ? system.getReason()
                : e.getMessage();
        if (e instanceof NoSuchFileException) {
            cause = "no such file";
        } else if (e instanceof AccessDeniedException) {
            cause = "permission denied";
        } else if (e instanceof FileAlreadyExistsException exists) {
            cause = exists.getFile() + " is a file, where a folder is needed";
        } else if (e instanceof EOFException) {
            cause = "truncated: the file ends too early";
        }
        return new GemmGuardException(file + ": " + cause, e);
    }
}
