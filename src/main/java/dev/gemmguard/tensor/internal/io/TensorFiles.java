package dev.gemmguard.tensor.internal.io;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.array.Npy;
import dev.gemmguard.tensor.internal.io.array.Npz;
import dev.gemmguard.tensor.internal.io.array.TorchFile;
import dev.gemmguard.tensor.internal.io.checkpoint.Checkpoint;
import dev.gemmguard.tensor.internal.io.checkpoint.Gguf;
import dev.gemmguard.tensor.internal.io.checkpoint.Shards;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.text.DelimitedText;
import dev.gemmguard.tensor.internal.io.text.MatrixMarket;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the reader for a file. */
public final class TensorFiles {
    private static final Pattern NAMED =
            Pattern.compile("(?is)(.*?\\.(?:npz|npy|safetensors|pt|pth|tar|bin|ckpt|gguf|index\\.json)):(.+)");

    private TensorFiles() {}

    /** Opens {@code file}, {@code file.npz:name} or {@code file.npy:type}. */
    public static MatrixFile open(String argument) {
        Matcher named = NAMED.matcher(argument);
        try {
            return named.matches() ? open(Path.of(named.group(1)), named.group(2)) : open(Path.of(argument), null);
        } catch (InvalidPathException e) {
            throw new GemmGuardException(Text.quote(argument) + ": not a file name: " + e.getReason(), e);
        }
    }

    /** The files that an argument may be read from, whether or not they exist. */
    public static List<Path> filesOf(String argument) {
        Matcher named = NAMED.matcher(argument);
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
        return MatrixFile.guarded(file, () -> {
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
                    : MatrixFile.of(file, file.toString(), bytes, new Size(0, 0), () -> DelimitedText.read(file));
        });
    }
}
