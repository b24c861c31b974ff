package dev.gemmguard.tensor.internal.io;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Json;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Size;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The {@code .safetensors} format: a JSON index, then little-endian tensors. */
final class Safetensors {
    private static final int LONGEST_HEADER = 16 << 20;

    private Safetensors() {}

    static MatrixFile open(Path file, @Nullable String name) throws IOException {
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
            String chosen = MatrixFile.choose(
                    file,
                    name,
                    Json.keys(index).stream()
                            .filter(key -> !key.equals("__metadata__"))
                            .toList());
            return tensor(file, file + ":" + chosen, index.path(chosen), 8 + headerLength, in.size());
        }
    }

    private static MatrixFile tensor(Path file, String label, JsonNode entry, long dataStart, long fileSize) {
        String dtype = entry.path("dtype").asText();
        ElementType type = ElementType.named(dtype)
                .orElseThrow(() -> new GemmGuardException(label + ": the dtype is " + Text.quote(dtype)
                        + "; save it as F64, F32, F16, BF16, FP8 or an integer type"));
        JsonNode shape = entry.path("shape");
        if (!shape.isArray() || shape.size() > 32) {
            throw new GemmGuardException(label + ": the header is damaged: it has no valid 'shape'");
        }
        List<Integer> sizes = MatrixFile.checkedSizes(
                label, Json.elements(shape).map(JsonNode::bigIntegerValue).toList());
        Size size = MatrixFile.asMatrix(sizes);
        long from = entry.path("data_offsets").path(0).asLong(-1);
        long to = entry.path("data_offsets").path(1).asLong(-1);
        long needed = (long) size.elements() * type.bytes();
        if (from < 0 || to < from || to - from != needed || to > fileSize - dataStart) {
            throw new GemmGuardException(label + ": truncated or damaged: the shape " + sizes + " takes " + needed
                    + " bytes, but the header places them from " + from + " to " + to + " of "
                    + (fileSize - dataStart));
        }
        return MatrixFile.of(file, label, type.heapBytes(size.elements()), size, () -> {
            try (FileChannel in = FileChannel.open(file)) {
                return Stored.exact(
                        label,
                        sizes,
                        type.read(in.position(dataStart + from), ByteOrder.LITTLE_ENDIAN, size.rows(), size.columns()),
                        type);
            }
        });
    }
}
