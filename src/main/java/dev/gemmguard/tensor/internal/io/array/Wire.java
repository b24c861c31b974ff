package dev.gemmguard.tensor.internal.io.array;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Json;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.math.BigInteger;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** One message between GemmGuard and another program: a line of JSON, then the bytes of the tensors that it lists. */
public record Wire(JsonNode header, List<Stored> tensors) {
    private static final int LONGEST_LINE = 1 << 26;

    /** Empty at the end of the stream. */
    public static Optional<Wire> read(InputStream in) throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        for (int next = in.read(); next != '\n'; next = in.read()) {
            if (next < 0 && line.size() == 0) {
                return Optional.empty();
            }
            if (next < 0 || line.size() == LONGEST_LINE) {
                throw notAMessage(line);
            }
            line.write(next);
        }
        JsonNode header;
        try {
            header = Json.mapper().readTree(line.toByteArray());
        } catch (JsonProcessingException e) {
            throw notAMessage(line);
        }
        if (!header.isObject()) {
            throw notAMessage(line);
        }
        List<Stored> tensors = new ArrayList<>();
        for (JsonNode tensor : header.path("tensors")) {
            tensors.add(tensor(tensor, in));
        }
        return Optional.of(new Wire(header, tensors));
    }

    private static GemmGuardException notAMessage(ByteArrayOutputStream line) {
        return new GemmGuardException("it printed " + Text.quote(line.toString(UTF_8))
                + " on standard output, which carries the protocol; print to standard error");
    }

    private static Stored tensor(JsonNode description, InputStream in) throws IOException {
        String label = description.path("name").asText("a tensor");
        ElementType type = Names.find(
                "dtype", description.path("dtype").asText(), List.of(ElementType.values()), ElementType::name);
        List<BigInteger> shape = description
                .path("shape")
                .valueStream()
                .map(JsonNode::bigIntegerValue)
                .toList();
        if (shape.contains(BigInteger.ZERO)
                && shape.stream().allMatch(size -> size.signum() >= 0 && size.bitLength() < Integer.SIZE)) {
            // A model's input may be empty, as a cache is at first.
            return Stored.exact(
                    label, shape.stream().map(BigInteger::intValue).toList(), Dense.wrap(0, 0, new float[0]), type);
        }
        List<Integer> sizes = MatrixFile.checkedSizes(label, shape);
        Size size = MatrixFile.asMatrix(sizes);
        Memory.require(type.heapBytes(size.elements()), label);
        return Stored.exact(
                label,
                sizes,
                type.read(Channels.newChannel(in), ByteOrder.LITTLE_ENDIAN, size.rows(), size.columns()),
                type);
    }

    public static void write(OutputStream out, Map<String, ?> fields, List<Shaped> tensors) throws IOException {
        Map<String, Object> header = new LinkedHashMap<>(fields);
        header.put(
                "tensors",
                tensors.stream()
                        .map(tensor ->
                                Map.of("dtype", tensor.values().isWide() ? "F64" : "F32", "shape", tensor.sizes()))
                        .toList());
        out.write(Json.mapper().writeValueAsBytes(header));
        out.write('\n');
        for (Shaped tensor : tensors) {
            Npy.writeValues(out, tensor.values());
        }
        out.flush();
    }

    /** The floating-point format that a tensor was sent in, if it is one. */
    public Optional<FloatFormat> format(int tensor) {
        return type(tensor).format();
    }

    public ElementType type(int tensor) {
        return ElementType.valueOf(header.path("tensors")
                .path(tensor)
                .path("dtype")
                .asText()
                .strip()
                .toUpperCase(Locale.ROOT));
    }
}
