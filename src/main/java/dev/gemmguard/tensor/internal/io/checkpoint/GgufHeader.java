package dev.gemmguard.tensor.internal.io.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gemmguard.GemmGuardException;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What a GGUF file of version 2 or 3 has before its data: metadata, and an index of tensors. */
final class GgufHeader {
    static final int USUAL_ALIGNMENT = 32;

    private static final int LONGEST_NAME = 1 << 16;
    private static final int MOST_TENSORS = 1 << 16;

    /** A longer text or list is a vocabulary or the like. Its key is kept, with this in place of its value. */
    private static final JsonNode TOO_LONG = JsonNodeFactory.instance.textNode("too long to read");

    private static final int LONGEST_VALUE = 1 << 10;
    private static final int DEEPEST_LIST = 8;

    /** The types of metadata, in the order of their numbers. */
    private enum ValueType {
        U8(1),
        I8(1),
        U16(2),
        I16(2),
        U32(4),
        I32(4),
        F32(4),
        BOOL(1),
        TEXT(8),
        LIST(12),
        U64(8),
        I64(8),
        F64(8);

        final int leastBytes;

        ValueType(int leastBytes) {
            this.leastBytes = leastBytes;
        }
    }

    record Entry(List<BigInteger> sizes, int type, long offset) {}

    final Path file;
    final long length;
    final ObjectNode metadata = JsonNodeFactory.instance.objectNode();
    final Map<String, Entry> entries = new LinkedHashMap<>();

    private final DataInputStream in;
    private long position;

    private GgufHeader(Path file, InputStream in) throws IOException {
        this.file = file;
        this.in = new DataInputStream(new BufferedInputStream(in));
        length = Files.size(file);
    }

    static GgufHeader read(Path file) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            GgufHeader header = new GgufHeader(file, in);
            header.readAll();
            return header;
        }
    }

    long dataStart() {
        return position + Math.floorMod(-position, alignment());
    }

    private long alignment() {
        return metadata.path("general.alignment").asLong(USUAL_ALIGNMENT);
    }

    private void readAll() throws IOException {
        require(new String(bytes(4), UTF_8).equals(Gguf.MAGIC), "it does not start with GGUF");
        int version = readInt();
        require(version == 2 || version == 3, "it is not of version 2 or 3 in little-endian order");
        long tensors = count(24);
        require(tensors <= MOST_TENSORS, "it is past the limit of 2^16 tensors");

        for (long left = count(13); left > 0; left--) {
            metadata.set(name(), value(type(), 0));
        }
        require(alignment() > 0 && alignment() <= Integer.MAX_VALUE, "its alignment is " + alignment());

        for (long left = tensors; left > 0; left--) {
            entries.put(name(), entry());
        }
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

    private ValueType type() throws IOException {
        int number = readInt();
        require(number >= 0 && number < ValueType.values().length, "its metadata has a value of no known type");
        return ValueType.values()[number];
    }

    private JsonNode value(ValueType type, int depth) throws IOException {
        if (type == ValueType.TEXT) {
            return text();
        } else if (type == ValueType.LIST) {
            return list(depth);
        }
        require(type.leastBytes <= length - position, "its metadata reaches past the end of the file");
        ByteBuffer bytes = ByteBuffer.wrap(bytes(type.leastBytes)).order(ByteOrder.LITTLE_ENDIAN);
        JsonNodeFactory nodes = JsonNodeFactory.instance;
        return switch (type) {
            case BOOL -> nodes.booleanNode(bytes.get() != 0);
            case F32 -> nodes.numberNode((double) bytes.getFloat());
            case F64 -> nodes.numberNode(bytes.getDouble());
            case U8 -> nodes.numberNode(Byte.toUnsignedInt(bytes.get()));
            case I8 -> nodes.numberNode(bytes.get());
            case U16 -> nodes.numberNode(Short.toUnsignedInt(bytes.getShort()));
            case I16 -> nodes.numberNode(bytes.getShort());
            case U32 -> nodes.numberNode(Integer.toUnsignedLong(bytes.getInt()));
            case I32 -> nodes.numberNode(bytes.getInt());
            default -> nodes.numberNode(bytes.getLong());
        };
    }

    private JsonNode text() throws IOException {
        long size = count(1);
        if (size <= LONGEST_VALUE) {
            return JsonNodeFactory.instance.textNode(new String(bytes((int) size), UTF_8));
        }
        in.skipNBytes(size);
        position += size;
        return TOO_LONG;
    }

    private JsonNode list(int depth) throws IOException {
        require(depth < DEEPEST_LIST, "its metadata has a value of no known type");
        ValueType type = type();
        long count = count(type.leastBytes);
        ArrayNode values = JsonNodeFactory.instance.arrayNode();
        for (long done = 0; done < count; done++) {
            JsonNode value = value(type, depth + 1);
            if (count <= LONGEST_VALUE) {
                values.add(value);
            }
        }
        return count <= LONGEST_VALUE ? values : TOO_LONG;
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

    void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new GemmGuardException(file + ": truncated, damaged or not GGUF: " + otherwise);
        }
    }
}
