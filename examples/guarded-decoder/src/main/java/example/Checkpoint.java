package example;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;

/** A folder with {@code config.json} and a small {@code model.safetensors} in float32. */
final class Checkpoint {
    private final JsonNode config;
    private final JsonNode header;
    private final ByteBuffer data;

    Checkpoint(Path folder) throws IOException {
        ObjectMapper json = new ObjectMapper();
        config = json.readTree(folder.resolve("config.json").toFile());
        data = ByteBuffer.wrap(Files.readAllBytes(folder.resolve("model.safetensors")))
                .order(ByteOrder.LITTLE_ENDIAN);
        byte[] text = new byte[Math.toIntExact(data.getLong())];
        data.get(text);
        header = json.readTree(text);
    }

    JsonNode setting(String key) {
        return config.required(key);
    }

    float[] weight(String name) {
        JsonNode tensor = header.required(name + ".weight");
        if (!tensor.get("dtype").asText().equals("F32")) {
            throw new IllegalArgumentException(name + " is not float32");
        }
        int from = tensor.get("data_offsets").get(0).asInt();
        int to = tensor.get("data_offsets").get(1).asInt();
        float[] values = new float[(to - from) / Float.BYTES];
        data.slice(data.position() + from, to - from)
                .order(ByteOrder.LITTLE_ENDIAN)
                .asFloatBuffer()
                .get(values);
        return values;
    }
}
