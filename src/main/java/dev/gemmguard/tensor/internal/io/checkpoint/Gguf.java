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
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The files of llama.cpp, versions 2 and 3: metadata, an index of tensors, and then their data. */
public final class Gguf {
    public static final String MAGIC = "GGUF";

    private static final int LONGEST_NAME = 1 << 16;
    private static final int MOST_TENSORS = 1 << 16;
    private static final int USUAL_ALIGNMENT = 32;
    private static final int STRING = 8;
    private static final int ARRAY = 9;

    /** By the number of a metadata type; 0 for the two without a fixed size. */
    private static final List<Integer> VALUE_BYTES = List.of(1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8);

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

    private record Entry(List<BigInteger> sizes, int type, long offset) {}

    private final Path file;
    private final DataInputStream in;
    private final long length;
    private final Map<String, Entry> entries = new LinkedHashMap<>();
    private long alignment = USUAL_ALIGNMENT;
    private long position;

    private Gguf(Path file, InputStream in) throws IOException {
        this.file = file;
        this.in = new DataInputStream(new BufferedInputStream(in));
        length = Files.size(file);
    }

    public static MatrixFile open(Path file, @Nullable String name) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            return new Gguf(file, in).find(name);
        }
    }

    public static List<String> names(Path file) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            Gguf gguf = new Gguf(file, in);
            gguf.readIndex();
            return List.copyOf(gguf.entries.keySet());
        }
    }

    private void readIndex() throws IOException {
        require(new String(bytes(4), UTF_8).equals(MAGIC), "it does not start with GGUF");
        int version = readInt();
        require(version == 2 || version == 3, "it is not of version 2 or 3 in little-endian order");
        long tensors = count(24);
        require(tensors <= MOST_TENSORS, "it is past the limit of 2^16 tensors");

        for (long left = count(13); left > 0; left--) {
            String key = name();
            int type = readInt();
            if (key.equals("general.alignment") && type == 4) {
                alignment = readInt();
            } else {
                skipValues(type, 1, 0);
            }
        }
        require(alignment > 0, "its alignment is " + alignment);

        for (long left = tensors; left > 0; left--) {
            entries.put(name(), entry());
        }
    }

    private MatrixFile find(@Nullable String given) throws IOException {
        readIndex();
        String name = Slice.without(given);
        String chosen = MatrixFile.choose(
                file,
                name != null && !entries.containsKey(name) && entries.containsKey(name + ".weight")
                        ? name + ".weight"
                        : name,
                List.copyOf(entries.keySet()));
        return tensor(
                file + ":" + chosen + Slice.in(given).map(Slice::toString).orElse(""),
                Slice.in(given),
                Objects.requireNonNull(entries.get(chosen)),
                position + Math.floorMod(-position, alignment));
    }

    /** Dimensions are stored with the innermost first. */
    private Entry entry() throws IOException {
        int rank = readInt();
        require(rank >= 0 && rank <= 8, "a tensor claims " + rank + " dimensions");
        List<BigInteger> sizes = new ArrayList<>();
        for (int axis = 0; axis < rank; axis++) {
            sizes.add(0, new BigInteger(Long.toUnsignedString(readLong())));
        }
        return new Entry(sizes, readInt(), readLong());
    }

    private MatrixFile tensor(String label, Optional<Slice> slice, Entry entry, long dataStart) {
        List<Integer> sizes = MatrixFile.checkedSizes(
                label, slice.map(one -> one.of(label, entry.sizes())).orElse(entry.sizes()));
        long before = slice.map(Slice::entry).orElse(0);
        ElementType plain = PLAIN.get(entry.type());
        GgmlBlocks blocks = QUANTISED.get(entry.type());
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
        if (blocks == null) {
            throw new GemmGuardException(
                    label + ": its type is " + UNREAD.getOrDefault(entry.type(), "number " + entry.type())
                            + "; those that are read are floats, integers and " + List.of(GgmlBlocks.values()));
        }
        Size size = Size.of(sizes);
        require(
                size.columns() % blocks.length == 0,
                "rows of " + size.columns() + " are not whole blocks of " + blocks);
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
            String label, List<Integer> sizes, Entry entry, long dataStart, long bytes, long heap, Data read) {
        if (entry.offset() < 0 || entry.offset() > length - dataStart - bytes) {
            throw new GemmGuardException(
                    label + ": truncated or damaged: its " + bytes + " bytes reach past the end of the file");
        }
        return MatrixFile.of(file, label, heap, MatrixFile.asMatrix(sizes), () -> {
            try (FileChannel data = FileChannel.open(file)) {
                return Stored.exact(
                        label, sizes, read.read(data.position(dataStart + entry.offset())), ElementType.F32);
            }
        });
    }

    private void skipValues(int type, long count, int depth) throws IOException {
        require(type >= 0 && type < VALUE_BYTES.size() && depth < 8, "its metadata has a value of no known type");
        if (type != STRING && type != ARRAY) {
            skip(count * VALUE_BYTES.get(type));
        }
        for (long left = type == STRING || type == ARRAY ? count : 0; left > 0; left--) {
            if (type == STRING) {
                skip(count(1));
            } else {
                skipValues(readInt(), count(1), depth + 1);
            }
        }
    }

    private void skip(long bytes) throws IOException {
        require(bytes <= length - position, "its metadata reaches past the end of the file");
        in.skipNBytes(bytes);
        position += bytes;
    }

    /** A count of things that take at least so many bytes each, and so must fit what is left of the file. */
    private long count(int leastBytes) throws IOException {
        long count = readLong();
        require(
                count >= 0 && count <= (length - position) / leastBytes,
                "at byte " + (position - 8) + " it claims a count of " + Long.toUnsignedString(count)
                        + ", more than the file can hold");
        return count;
    }

    private String name() throws IOException {
        long size = count(1);
        require(size <= LONGEST_NAME, "a name is past the limit of 64 KiB");
        return new String(bytes((int) size), UTF_8);
    }

    private byte[] bytes(int count) throws IOException {
        byte[] bytes = new byte[count];
        in.readFully(bytes);
        position += count;
        return bytes;
    }

    private int readInt() throws IOException {
        position += 4;
        return Integer.reverseBytes(in.readInt());
    }

    private long readLong() throws IOException {
        position += 8;
        return Long.reverseBytes(in.readLong());
    }

    private void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new GemmGuardException(file + ": truncated, damaged or not GGUF: " + otherwise);
        }
    }

    /** A file of one tensor, with no metadata. */
    public static void write(Path file, String name, List<Integer> sizes, GgmlBlocks blocks, Scaled values) {
        byte[] spelt = name.getBytes(UTF_8);
        int size = 48 + spelt.length + 8 * sizes.size();
        ByteBuffer header = ByteBuffer.allocate(size + Math.floorMod(-size, USUAL_ALIGNMENT))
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
            out.write(new byte[Math.floorMod(-data.length, USUAL_ALIGNMENT)]);
        });
    }
}
