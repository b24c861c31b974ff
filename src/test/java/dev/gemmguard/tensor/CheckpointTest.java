package dev.gemmguard.tensor;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.cli.Main;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.tensor.internal.Scaled;
import dev.gemmguard.tensor.internal.io.CheckpointWriter;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Exit;
import dev.gemmguard.testing.Shared;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CheckpointTest {
    @TempDir
    Path folder;

    private static Tensor expected(String name) {
        return Tensor.read(Shared.path("checkpoints/expected.npz"), name);
    }

    private static Tensor sample(String name) {
        return name.matches("q\\d_.")
                ? Tensor.read(Shared.path("checkpoints/blocks.gguf"), name)
                : Tensor.read(Shared.path("checkpoints/" + name + ".safetensors"), "layer");
    }

    private static void assertSameValues(Tensor expected, Tensor actual) {
        assertArrayEquals(expected.sizes(), actual.sizes());
        float[] wanted = expected.toFloats();
        float[] got = actual.toFloats();
        assertEquals(
                0,
                IntStream.range(0, got.length)
                        .filter(index -> wanted[index] != got[index])
                        .count());
    }

    @ParameterizedTest
    @CsvSource({
        "fp8-tensor,e4m3/tensor",
        "fp8-row,e4m3/row",
        "fp8-block,e4m3/128x128",
        "int8-row,int8/row",
        "mxfp8-rceil,mxfp8/rceil",
        "mxfp4-floor,mxfp4",
        "nvfp4-modelopt,nvfp4",
        "nvfp4-compressed-tensors,nvfp4",
        "q8_0,q8_0",
        "q4_0,q4_0",
        "q4_k,",
        "q6_k,"
    })
    void each_sample_decodes_as_its_tool_does_and_is_reproduced_from_the_source(String name, String format) {
        assertSameValues(expected(name), sample(name));
        if (format != null) {
            Tensor ours = expected("source").quantise(format);
            assertArrayEquals(sample(name).packed(), ours.packed());
            assertArrayEquals(sample(name).scales().toFloats(), ours.scales().toFloats());
            assertEquals(sample(name).tensorScale(), ours.tensorScale());
        }
    }

    /** bitsandbytes 0.49.2 wrote the file from seeded numbers, with each layer as its plain PyTorch code reads it. */
    @ParameterizedTest
    @ValueSource(strings = {"nf4", "nested", "fp4"})
    void a_layer_of_bitsandbytes_has_the_values_that_it_gives(String layer) {
        Path file = Path.of("src/test/resources/bitsandbytes.safetensors");
        // That code has the table of FP4 to four digits, and the file has it whole.
        assertArrayEquals(
                Tensor.read(file, "expected-" + layer).toDoubles(),
                Tensor.read(file, layer).toDoubles(),
                layer.equals("fp4") ? 2e-4 : 0);
    }

    @Test
    void a_tensors_own_name_gives_the_raw_codes() {
        Tensor raw = Tensor.read(Shared.path("checkpoints/fp8-row.safetensors"), "layer.weight");
        assertEquals(448, Arrays.stream(raw.toDoubles()).map(Math::abs).max().orElseThrow());
        assertSameValues(
                expected("fp8-row"),
                raw.withScales(
                        Tensor.read(Shared.path("checkpoints/fp8-row.safetensors"), "layer.weight_scale"), 1, 320));
    }

    @Test
    void every_bit_pattern_of_every_code_comes_back() {
        for (Code code : Code.values()) {
            IntStream.range(0, 1 << code.width())
                    .filter(pattern -> Double.isFinite(code.decode(pattern)))
                    .forEach(pattern -> {
                        assertEquals(pattern, code.encode(code.decode(pattern)), code::toString);
                        assertTrue(code.holds(code.decode(pattern)));
                    });
        }
        assertEquals(
                List.of(0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0),
                IntStream.range(0, 8).mapToObj(Code.E2M1::decode).toList());
        assertEquals(
                List.of(0.0625, 28.0, 0.125, 7.5),
                List.of(Code.E3M2.decode(1), Code.E3M2.decode(31), Code.E2M3.decode(1), Code.E2M3.decode(31)));
    }

    @ParameterizedTest
    @CsvSource({
        "e5m2/tensor,safetensors",
        "e4m3fnuz/row,safetensors",
        "e4m3/128x128,safetensors",
        "e4m3/1x64/rceil,safetensors",
        "int8/row/minmax,safetensors",
        "int4/1x32,safetensors",
        "int4/1x64/minmax,safetensors",
        "mxfp6,safetensors",
        "mxfp6-e3m2,safetensors",
        "mxfp8-e5m2,safetensors",
        "mxfp4/even,safetensors",
        "nvfp4,safetensors",
        "mxfp4,gguf",
        "q4_0,gguf",
        "q8_0,gguf"
    })
    void what_is_written_reads_back(String format, String ending) {
        Tensor quantised = Layer.parse("linear:1x320:133")
                .seeded("wide-range", 1)
                .get(1, DeclaredMode.parse("fp32"))
                .quantise(format);
        Path file = folder.resolve("out." + ending);
        CheckpointWriter.write(
                file, "a.b", List.of(133, 320), (Scaled) Handles.open(quantised).values());
        assertSameValues(quantised, Tensor.read(file, "a.b"));
    }

    /** Each tensor is a name, a dtype, a shape and its numbers. */
    private Path safetensors(long gap, Object[]... tensors) throws IOException {
        StringJoiner header = new StringJoiner(",", "{", "}");
        ByteBuffer data = ByteBuffer.allocate(1 << 16).order(ByteOrder.LITTLE_ENDIAN);
        for (Object[] tensor : tensors) {
            long from = gap + data.position();
            for (int number : (int[]) tensor[3]) {
                switch ((String) tensor[1]) {
                    case "I32" -> data.putInt(number);
                    case "F32" -> data.putFloat(number);
                    default -> data.put((byte) number);
                }
            }
            header.add("\"" + tensor[0] + "\":{\"dtype\":\"" + tensor[1] + "\",\"shape\":" + tensor[2]
                    + ",\"data_offsets\":[" + from + "," + (gap + data.position()) + "]}");
        }
        Path file = folder.resolve("model.safetensors");
        try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
            out.setLength(0);
            out.writeLong(Long.reverseBytes(header.length()));
            out.writeBytes(header.toString());
            out.seek(out.length() + gap);
            out.write(data.array(), 0, data.position());
        }
        return file;
    }

    private static Object[] tensor(String name, String dtype, String shape, int... numbers) {
        return new Object[] {"l." + name, dtype, shape, numbers};
    }

    private static int[] times(int count, int number) {
        return IntStream.generate(() -> number).limit(count).toArray();
    }

    @Test
    void gptq_needs_to_be_told_its_format_and_follows_its_groups() throws IOException {
        Path file = safetensors(
                0,
                tensor("qweight", "I32", "[1,8]", times(8, 0xF6543210)),
                tensor("qzeros", "I32", "[2,1]", 0x77777777, 0x76543210),
                tensor(
                        "scales",
                        "F32",
                        "[2,8]",
                        IntStream.concat(IntStream.of(times(8, 1)), IntStream.of(times(8, 10)))
                                .toArray()),
                tensor("g_idx", "I32", "[8]", 0, 1, 0, 0, 0, 1, 1, 1));
        assertThat(
                Checks.error(() -> Tensor.read(file, "l")),
                allOf(containsString(":l:gptq-v1 or "), containsString(":l:gptq-v2")));
        assertArrayEquals(
                new float[] {-8, -10, -6, -5, -4, 30, 40, 130},
                Arrays.copyOfRange(Tensor.read(file, "l:gptq-v1").toFloats(), 8, 16));
        Disk.write(
                folder.resolve("config.json"),
                "{\"limit\": Infinity, \"quantization_config\": {\"bits\": 4, \"quant_method\": \"gptq\", \"checkpoint_format\": \"gptq_v2\"}}");
        assertArrayEquals(
                new float[] {-7, 0, -5, -4, -3, 40, 50, 140},
                Arrays.copyOfRange(Tensor.read(file, "l").toFloats(), 8, 16));
    }

    @Test
    void awq_packs_the_even_columns_first() throws IOException {
        Path file = safetensors(
                0,
                tensor("qweight", "I32", "[1,1]", 0x75316420),
                tensor("qzeros", "I32", "[1,1]", 0x00010000),
                tensor("scales", "F32", "[1,8]", times(8, 2)));
        assertArrayEquals(
                new float[] {0, 0, 4, 6, 8, 10, 12, 14}, Tensor.read(file, "l").toFloats());
    }

    @Test
    void an_ambiguous_layout_names_the_choices() throws IOException {
        Path blocks = safetensors(
                0, tensor("weight", "I8", "[1,192]", times(192, 1)), tensor("weight_scale", "F32", "[1,2]", 1, 2));
        assertThat(Checks.error(() -> Tensor.read(blocks, "l")), containsString("blocks of 1x96 or 1x128"));
        assertEquals(1, Tensor.read(blocks, "l:1x128").toFloats()[127]);
        assertEquals(2, Tensor.read(blocks, "l:1x96").toFloats()[127]);
        int[] swizzled = times(512, 127);
        swizzled[17] = 130;
        Path mx = safetensors(
                0,
                tensor("weight", "F4", "[2,64]", times(64, 0x21)),
                tensor("weight_scale", "F8_E8M0", "[128,4]", swizzled));
        assertThat(Checks.error(() -> Tensor.read(mx, "l")), containsString(":l:swizzled"));
        assertArrayEquals(
                new float[] {0.5f, 1, 4, 8},
                Arrays.copyOfRange(Tensor.read(mx, "l:swizzled").toFloats(), 94, 98));
        Path both = safetensors(
                0,
                tensor("weight", "U8", "[1,8]", times(8, 1)),
                tensor("weight_scale", "F8_E4M3", "[1,1]", 56),
                tensor("weight_scale_2", "F32", "[]", 2),
                tensor("weight_global_scale", "F32", "[]", 2));
        assertThat(
                Checks.error(() -> Tensor.read(both, "l")),
                containsString("which multiplies, and weight_global_scale, which divides"));
        Path bare = safetensors(0, tensor("weight", "F8_E4M3", "[1,1]", 56));
        assertThat(Checks.error(() -> Tensor.read(bare, "l")), containsString("there is no l.weight_scale"));
    }

    @Test
    void one_layer_of_a_huge_file_is_read_in_a_small_heap() throws IOException {
        Path file = safetensors(
                40L << 30, tensor("weight", "I8", "[2,2]", 1, 2, 3, 4), tensor("weight_scale", "F32", "[]", 3));
        Exit.ofJava(
                        folder,
                        Map.of(),
                        List.of("-Xmx96m"),
                        Main.class,
                        "quantise",
                        file + ":l",
                        "--format",
                        "e4m3/tensor",
                        "-o",
                        "out.npy")
                .expect(0);
        assertEquals(12, Tensor.read(folder.resolve("out.npy")).toFloats()[3]);
    }

    @Test
    void a_damaged_gguf_header_is_a_clear_error_and_allocates_nothing() throws IOException {
        Path file = folder.resolve("one.gguf");
        CheckpointWriter.write(file, "w", List.of(2, 32), (Scaled)
                Handles.open(Tensor.of(new float[64], 2, 32).quantise("q8_0")).values());
        byte[] whole = Files.readAllBytes(file);
        for (int at = 0; at < 65; at++) {
            byte[] damaged = whole.clone();
            damaged[at] = 0x7F;
            Files.write(file, damaged);
            assertThat("byte " + at, Checks.error(() -> Tensor.read(file, "w")), containsString("one.gguf"));
            Files.write(file, Arrays.copyOf(whole, 2 * at + 1));
            assertThat("cut at " + at, Checks.error(() -> Tensor.read(file, "w")), containsString("one.gguf"));
        }
    }
}
