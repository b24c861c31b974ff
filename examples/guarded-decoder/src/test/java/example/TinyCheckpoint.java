package example;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Writes a Llama with seeded random weights, so that the tests need no download. */
final class TinyCheckpoint {
    private static final int LAYERS = 3;
    private static final int WIDTH = 64;
    private static final int HEADS = 4;
    private static final int KEY_HEADS = 2;
    private static final int KEY_WIDTH = WIDTH / HEADS * KEY_HEADS;
    private static final int HIDDEN = 160;
    private static final int VOCABULARY = 256;
    private static final int MOST_BYTES = 1 << 20;

    private final Random random = new Random(1);
    private final Map<String, Object> header = new LinkedHashMap<>();
    private final ByteBuffer data = ByteBuffer.allocate(MOST_BYTES).order(ByteOrder.LITTLE_ENDIAN);

    private TinyCheckpoint() {
        matrix("model.embed_tokens", VOCABULARY, WIDTH);
        for (int layer = 0; layer < LAYERS; layer++) {
            String prefix = "model.layers." + layer + ".";
            norm(prefix + "input_layernorm");
            matrix(prefix + "self_attn.q_proj", WIDTH, WIDTH);
            matrix(prefix + "self_attn.k_proj", KEY_WIDTH, WIDTH);
            matrix(prefix + "self_attn.v_proj", KEY_WIDTH, WIDTH);
            matrix(prefix + "self_attn.o_proj", WIDTH, WIDTH);
            norm(prefix + "post_attention_layernorm");
            matrix(prefix + "mlp.gate_proj", HIDDEN, WIDTH);
            matrix(prefix + "mlp.up_proj", HIDDEN, WIDTH);
            matrix(prefix + "mlp.down_proj", WIDTH, HIDDEN);
        }
        norm("model.norm");
        matrix("lm_head", VOCABULARY, WIDTH);
    }

    static Path write(Path folder) throws IOException {
        Files.createDirectories(folder);
        Files.writeString(
                folder.resolve("config.json"), """
                {"model_type": "llama", "num_hidden_layers": %s, "hidden_size": %s, "intermediate_size": %s,
                 "num_attention_heads": %s, "num_key_value_heads": %s, "vocab_size": %s,
                 "rms_norm_eps": 1e-5, "rope_theta": 10000}
                """.formatted(LAYERS, WIDTH, HIDDEN, HEADS, KEY_HEADS, VOCABULARY));
        Files.write(folder.resolve("model.safetensors"), new TinyCheckpoint().safetensors());
        return folder;
    }

    private byte[] safetensors() throws IOException {
        byte[] text = new ObjectMapper().writeValueAsBytes(header);
        return ByteBuffer.allocate(Long.BYTES + text.length + data.position())
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(text.length)
                .put(text)
                .put(data.array(), 0, data.position())
                .array();
    }

    /** This spread keeps a product as large as its input. */
    private void matrix(String name, int rows, int columns) {
        add(name, List.of(rows, columns), 0, 1 / Math.sqrt(columns));
    }

    /** Weights of exactly 1 would hide a port that forgets them. */
    private void norm(String name) {
        add(name, List.of(WIDTH), 1, 0.2);
    }

    private void add(String name, List<Integer> shape, double mean, double spread) {
        int from = data.position();
        int count = shape.stream().reduce(1, Math::multiplyExact);
        for (int at = 0; at < count; at++) {
            data.putFloat((float) (mean + spread * random.nextGaussian()));
        }
        header.put(
                name + ".weight",
                Map.of("dtype", "F32", "shape", shape, "data_offsets", List.of(from, data.position())));
    }
}
