package dev.gemmguard.tensor.internal.io.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Json;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Packing;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.stored.Slice;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** The {@code .safetensors} format: a JSON index, then little-endian tensors. */
public record Safetensors(Path file, JsonNode entries, long dataStart, long fileSize) {
    private static final int LONGEST_HEADER = 16 << 20;

    /** Reads the header alone. */
    public static Safetensors index(Path file) throws IOException {
        try (FileChannel in = FileChannel.open(file)) {
            long headerLength = ElementType.fill(in, ByteBuffer.allocate(8).order(ByteOrder.LITTLE_ENDIAN))
                    .getLong();
            if (headerLength < 2 || headerLength > Math.min(LONGEST_HEADER, in.size() - 8)) {
                throw new GemmGuardException(file + ": truncated or not safetensors: it claims a header of "
                        + Long.toUnsignedString(headerLength) + " bytes (the limit is 16 MiB)");
            }
            JsonNode index = Json.parse(
                    new String(
                            ElementType.fill(in, ByteBuffer.allocate((int) headerLength))
                                    .array(),
                            UTF_8),
                    file.toString());
            return new Safetensors(file, index, 8 + headerLength, in.size());
        }
    }

    public List<String> names() {
        return entries.propertyStream()
                .map(Map.Entry::getKey)
                .filter(key -> !key.equals("__metadata__"))
                .toList();
    }

    boolean has(String name) {
        return entries.has(name);
    }

    String dtype(String name) {
        return entries.path(name).path("dtype").asText();
    }

    List<BigInteger> shape(String name) {
        JsonNode shape = entries.path(name).path("shape");
        if (!shape.isArray() || shape.size() > 32) {
            throw new GemmGuardException(file + ":" + name + ": the header is damaged: it has no valid 'shape'");
        }
        return shape.valueStream().map(JsonNode::bigIntegerValue).toList();
    }

    List<Integer> sizes(String name, Optional<Slice> slice) {
        String label = file + ":" + name;
        return MatrixFile.checkedSizes(
                label, slice.map(one -> one.of(label, shape(name))).orElseGet(() -> shape(name)));
    }

    MatrixFile tensor(String name, Optional<Slice> slice) {
        return tensor(name, slice, false);
    }

    /** A tensor's bytes as numbers from 0 to 255, whatever its type. */
    Dense bytes(String name) {
        return tensor(name, Optional.empty(), true).load().values();
    }

    private MatrixFile tensor(String name, Optional<Slice> slice, boolean asBytes) {
        String label = file + ":" + name + slice.map(Slice::toString).orElse("");
        String dtype = dtype(name);
        boolean isFp4 = dtype.equals("F4");
        ElementType type = ElementType.named(isFp4 ? "U8" : dtype)
                .orElseThrow(() -> new GemmGuardException(label + ": the dtype is " + Text.quote(dtype)
                        + "; save it as F64, F32, F16, BF16, FP8, F4 or an integer type"));
        List<Integer> sizes = sizes(name, slice);
        Size size = MatrixFile.asMatrix(sizes);
        // The shape of F4 counts elements, two to a byte.
        long needed = (long) size.elements() * type.bytes() / (isFp4 ? 2 : 1);
        if (isFp4 && size.elements() % 2 != 0) {
            throw new GemmGuardException(
                    label + ": truncated or damaged: the shape " + sizes + " is no whole number of bytes");
        }
        long start = start(
                name, label, sizes, needed, slice.isPresent() ? shape(name).get(0) : BigInteger.ONE);
        return MatrixFile.of(file, label, type.heapBytes(size.elements()), size, () -> {
            try (FileChannel in = FileChannel.open(file)) {
                in.position(start + needed * slice.map(Slice::entry).orElse(0));
                if (asBytes) {
                    int count = Math.toIntExact(needed);
                    return Stored.exact(
                            label,
                            List.of(count),
                            ElementType.U8.read(in, ByteOrder.LITTLE_ENDIAN, count, 1),
                            ElementType.U8);
                }
                return Stored.exact(
                        label,
                        sizes,
                        isFp4
                                ? Packing.nibbles(
                                                type.read(in, ByteOrder.LITTLE_ENDIAN, 1, (int) needed),
                                                new Size(1, size.elements()),
                                                Code.E2M1)
                                        .reshaped(size.rows(), size.columns())
                                : type.read(in, ByteOrder.LITTLE_ENDIAN, size.rows(), size.columns()),
                        type);
            }
        });
    }

    /** A tensor of plain numbers and of any size, whose rows are read as they are needed. */
    StoredRows rows(String name) {
        String label = file + ":" + name;
        Size size = StoredRows.sizeOf(label, shape(name));
        ElementType type = ElementType.named(dtype(name)).orElseThrow();
        long needed = (long) size.rows() * size.columns() * type.bytes();
        return StoredRows.ofPlain(file, label, size, type, start(name, label, shape(name), needed, BigInteger.ONE));
    }

    /** Where a tensor's data starts in the file. It has so many slices, which each need so many bytes. */
    private long start(String name, String label, List<?> sizes, long needed, BigInteger slices) {
        long from = entries.path(name).path("data_offsets").path(0).asLong(-1);
        long to = entries.path(name).path("data_offsets").path(1).asLong(-1);
        if (from < 0
                || to < from
                || !BigInteger.valueOf(to - from)
                        .equals(BigInteger.valueOf(needed).multiply(slices))
                || to > fileSize - dataStart) {
            throw new GemmGuardException(label + ": truncated or damaged: the shape " + sizes + " takes " + needed
                    + " bytes, but the header places them from " + from + " to " + to + " of "
                    + (fileSize - dataStart));
        }
        return dataStart + from;
    }

    /** A tensor to write. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    public record Raw(String name, String dtype, List<Integer> sizes, byte[] bytes) {}

    public static void write(Path file, List<Raw> tensors) {
        Map<String, Object> index = new LinkedHashMap<>();
        long from = 0;
        for (Raw tensor : tensors) {
            index.put(
                    tensor.name(),
                    new TreeMap<>(Map.of(
                            "dtype",
                            tensor.dtype(),
                            "shape",
                            tensor.sizes(),
                            "data_offsets",
                            List.of(from, from + tensor.bytes().length))));
            from += tensor.bytes().length;
        }
        String text = Json.write(index).strip();
        byte[] header = (text + " ".repeat(Math.floorMod(-text.length(), 8))).getBytes(UTF_8);
        Disk.write(file, out -> {
            out.write(ByteBuffer.allocate(8)
                    .order(ByteOrder.LITTLE_ENDIAN)
                    .putLong(header.length)
                    .array());
            out.write(header);
            for (Raw tensor : tensors) {
                out.write(tensor.bytes());
            }
        });
    }
}
