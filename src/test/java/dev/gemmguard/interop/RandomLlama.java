package dev.gemmguard.interop;

import dev.gemmguard.tensor.internal.io.checkpoint.Safetensors;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.IntToDoubleFunction;

/** A seeded Llama checkpoint in float32, whose matrices lose nothing when an engine quantises them to 4 bits. */
final class RandomLlama {
    static final int VOCABULARY = 128;

    private static final int LAYERS = 2;
    private static final int HEADS = 8;
    private static final int KEY_HEADS = 2;
    private static final int BLOCK = 32;
    private static final int LOWEST_CODE = -8;

    private final Random random = new Random(1);
    private final List<Safetensors.Raw> tensors = new ArrayList<>();

    private RandomLlama(int width) {
        int keyWidth = width / HEADS * KEY_HEADS;
        matrix("model.embed_tokens", VOCABULARY, width);
        for (int layer = 0; layer < LAYERS; layer++) {
            String prefix = "model.layers." + layer + ".";
            norm(prefix + "input_layernorm", width);
            matrix(prefix + "self_attn.q_proj", width, width);
            matrix(prefix + "self_attn.k_proj", keyWidth, width);
            matrix(prefix + "self_attn.v_proj", keyWidth, width);
            matrix(prefix + "self_attn.o_proj", width, width);
            norm(prefix + "post_attention_layernorm", width);
            matrix(prefix + "mlp.gate_proj", width, width);
            matrix(prefix + "mlp.up_proj", width, width);
            matrix(prefix + "mlp.down_proj", width, width);
        }
        norm("model.norm", width);
        matrix("lm_head", VOCABULARY, width);
    }

    /** The rotary scaling is JSON, and "null" for none. */
    static Path write(Path folder, int width, String rotaryScaling) throws IOException {
        Files.createDirectories(folder);
        Files.writeString(folder.resolve("config.json"), """
                {"model_type": "llama", "num_hidden_layers": %s, "hidden_size": %s, "intermediate_size": %s,
                 "num_attention_heads": %s, "num_key_value_heads": %s, "vocab_size": %s, "hidden_act": "silu",
                 "max_position_embeddings": 256, "bos_token_id": 1, "eos_token_id": 2,
                 "rms_norm_eps": 1e-5, "rope_theta": 10000, "rope_scaling": %s}
                """.formatted(
                        LAYERS, width, width, HEADS, KEY_HEADS, VOCABULARY, rotaryScaling));
        Safetensors.write(folder.resolve("model.safetensors"), new RandomLlama(width).tensors);
        return folder;
    }

    /** Each block holds the lowest code once, which gives a quantiser the block's exact scale. */
    private void matrix(String name, int rows, int columns) {
        double step = Math.scalb(1.0, Math.getExponent(0.25 / Math.sqrt(columns)));
        double[] scales = random.doubles((long) rows * columns / BLOCK)
                .map(draw -> draw < 0.5 ? -step : step)
                .toArray();
        add(
                name,
                List.of(rows, columns),
                at -> scales[at / BLOCK]
                        * (at % BLOCK == 0 ? LOWEST_CODE : random.nextInt(LOWEST_CODE + 1, -LOWEST_CODE)));
    }

    private void norm(String name, int width) {
        add(name, List.of(width), at -> 1 + 0.2 * random.nextGaussian());
    }

    private void add(String name, List<Integer> sizes, IntToDoubleFunction value) {
        int count = sizes.stream().reduce(1, Math::multiplyExact);
        ByteBuffer bytes = ByteBuffer.allocate(count * Float.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        for (int at = 0; at < count; at++) {
            bytes.putFloat((float) value.applyAsDouble(at));
        }
        tensors.add(new Safetensors.Raw(name + ".weight", "F32", sizes, bytes.array()));
    }
}
