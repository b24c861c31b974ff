package dev.gemmguard.tensor.internal.io.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.GgmlBlocks;
import dev.gemmguard.tensor.internal.Scaled;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.stored.Slice;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The tensors in a file of llama.cpp. */
public final class Gguf {
    public static final String MAGIC = "GGUF";

    private static final Map<Integer, ElementType> PLAIN = Map.of(
            0,
            ElementType.F32,
            1,
            ElementType.F16,
            24,
            ElementType.I8,
            25,
            ElementType.I16,
            26,
            ElementType.I32,
            27,
            ElementType.I64,
            28,
            ElementType.F64,
            30,
            ElementType.BF16);
    private static final Map<Integer, GgmlBlocks> QUANTISED = Map.of(
            2,
            GgmlBlocks.Q4_0,
            3,
            GgmlBlocks.Q4_1,
            6,
            GgmlBlocks.Q5_0,
            7,
            GgmlBlocks.Q5_1,
            13,
            GgmlBlocks.Q5_K,
            8,
            GgmlBlocks.Q8_0,
            12,
            GgmlBlocks.Q4_K,
            14,
            GgmlBlocks.Q6_K,
            39,
            GgmlBlocks.MXFP4);
    private static final Map<Integer, String> UNREAD =
            Map.of(9, "Q8_1", 10, "Q2_K", 11, "Q3_K", 15, "Q8_K", 20, "IQ4_NL", 23, "IQ4_XS");

    private final GgufHeader header;

    Gguf(GgufHeader header) {
        this.header = header;
    }

    public static MatrixFile open(Path file, @Nullable String name) throws IOException {
        return new Gguf(GgufHeader.read(file)).find(name);
    }

    public static List<String> names(Path file) throws IOException {
        return List.copyOf(GgufHeader.read(file).entries.keySet());
    }

    private MatrixFile find(@Nullable String given) {
        Map<String, GgufHeader.Entry> entries = header.entries;
        String name = Slice.without(given);
        String chosen = MatrixFile.choose(
                header.file,
                name != null && !entries.containsKey(name) && entries.containsKey(name + ".weight")
                        ? name + ".weight"
                        : name,
                List.copyOf(entries.keySet()));
        return tensor(
                header.file + ":" + chosen
                        + Slice.in(given).map(Slice::toString).orElse(""),
                Slice.in(given),
                Objects.requireNonNull(entries.get(chosen)));
    }

    /** A tensor of any size, whose rows are read as they are needed. */
    StoredRows rows(String name) {
        GgufHeader.Entry entry = Objects.requireNonNull(header.entries.get(name));
        String label = header.file + ":" + name;
        Size size = StoredRows.sizeOf(label, entry.sizes());
        ElementType plain = PLAIN.get(entry.type());
        if (plain != null) {
            requireInFile(label, entry, header.dataStart(), (long) size.rows() * size.columns() * plain.bytes());
            return StoredRows.ofPlain(header.file, label, size, plain, header.dataStart() + entry.offset());
        }
        GgmlBlocks blocks = blocks(label, entry, size);
        requireInFile(label, entry, header.dataStart(), blocks.bytesOf(size));
        long rowBytes = blocks.bytesOf(new Size(1, size.columns()));
        return new StoredRows(
                label,
                size,
                blocks.name(),
                false,
                (from, count) -> MatrixFile.guarded(header.file, () -> {
                    try (FileChannel data = FileChannel.open(header.file)) {
                        data.position(header.dataStart() + entry.offset() + from * rowBytes);
                        ByteBuffer packed =
                                ElementType.fill(data, ByteBuffer.allocate(Math.toIntExact(count * rowBytes)));
                        return Dense.wrap(count, size.columns(), blocks.values(packed.array()));
                    }
                }));
    }

    private GgmlBlocks blocks(String label, GgufHeader.Entry entry, Size size) {
        GgmlBlocks blocks = QUANTISED.get(entry.type());
        if (blocks == null) {
            throw new GemmGuardException(
                    label + ": its type is " + UNREAD.getOrDefault(entry.type(), "number " + entry.type())
                            + "; those that are read are floats, integers and " + List.of(GgmlBlocks.values()));
        }
        header.require(
                size.columns() % blocks.length == 0,
                "rows of " + size.columns() + " are not whole blocks of " + blocks);
        return blocks;
    }

    private void requireInFile(String label, GgufHeader.Entry entry, long dataStart, long bytes) {
        if (entry.offset() < 0 || entry.offset() > header.length - dataStart - bytes) {
            throw new GemmGuardException(
                    label + ": truncated or damaged: its " + bytes + " bytes reach past the end of the file");
        }
    }

    private MatrixFile tensor(String label, Optional<Slice> slice, GgufHeader.Entry entry) {
        long dataStart = header.dataStart();
        List<Integer> sizes = MatrixFile.checkedSizes(
                label, slice.map(one -> one.of(label, entry.sizes())).orElse(entry.sizes()));
        long before = slice.map(Slice::entry).orElse(0);
        ElementType plain = PLAIN.get(entry.type());
        if (plain != null) {
            Size size = MatrixFile.asMatrix(sizes);
            return at(
                    label,
                    sizes,
                    entry,
                    dataStart + before * size.elements() * plain.bytes(),
                    (long) size.elements() * plain.bytes(),
                    plain.heapBytes(size.elements()),
                    data -> plain.read(data, ByteOrder.LITTLE_ENDIAN, size.rows(), size.columns()));
        }
        Size size = Size.of(sizes);
        GgmlBlocks blocks = blocks(label, entry, size);
        long bytes = blocks.bytesOf(size);
        return at(
                label,
                sizes.size() < 2 ? List.of(1, size.columns()) : sizes,
                entry,
                dataStart + before * bytes,
                bytes,
                bytes + (4L + Scaled.BYTES_PER_ELEMENT) * size.elements(),
                data -> blocks.unpack(
                        ElementType.fill(data, ByteBuffer.allocate((int) bytes)).array(), size));
    }

    private interface Data {
        Dense read(FileChannel data) throws IOException;
    }

    private MatrixFile at(
            String label,
            List<Integer> sizes,
            GgufHeader.Entry entry,
            long dataStart,
            long bytes,
            long heap,
            Data read) {
        requireInFile(label, entry, dataStart, bytes);
        return MatrixFile.of(header.file, label, heap, MatrixFile.asMatrix(sizes), () -> {
            try (FileChannel data = FileChannel.open(header.file)) {
                return Stored.exact(
                        label, sizes, read.read(data.position(dataStart + entry.offset())), ElementType.F32);
            }
        });
    }

    /** A file of one tensor, with no metadata. */
    public static void write(Path file, String name, List<Integer> sizes, GgmlBlocks blocks, Scaled values) {
        byte[] spelt = name.getBytes(UTF_8);
        int size = 48 + spelt.length + 8 * sizes.size();
        ByteBuffer header = ByteBuffer.allocate(size + Math.floorMod(-size, GgufHeader.USUAL_ALIGNMENT))
                .order(ByteOrder.LITTLE_ENDIAN);
        header.put(MAGIC.getBytes(UTF_8))
                .putInt(3)
                .putLong(1)
                .putLong(0)
                .putLong(spelt.length)
                .put(spelt)
                .putInt(sizes.size());
        IntStream.rangeClosed(1, sizes.size()).forEach(back -> header.putLong(Sizes.fromEnd(sizes, back)));
        header.putInt(QUANTISED.keySet().stream()
                        .filter(type -> QUANTISED.get(type) == blocks)
                        .findFirst()
                        .orElseThrow())
                .putLong(0);
        byte[] data = blocks.pack(values);
        Disk.write(file, out -> {
            out.write(header.array());
            out.write(data);
            out.write(new byte[Math.floorMod(-data.length, GgufHeader.USUAL_ALIGNMENT)]);
        });
    }
}
