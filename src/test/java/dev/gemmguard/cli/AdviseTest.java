package dev.gemmguard.cli;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.not;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.suite.Advice;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.testing.Shared;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AdviseTest {
    @TempDir
    Path folder;

    private final LayerInputs inputs = Layer.parse("matmul:24x512:512x20").seeded("normal", 0);

    private JsonNode advise(String options, double scale, int status) {
        DeclaredMode floats = DeclaredMode.parse("fp32");
        Tensor.of(
                        Arrays.stream(inputs.get(0, floats).toDoubles())
                                .map(value -> value * scale)
                                .toArray(),
                        24,
                        512)
                .write(folder.resolve("a.npy"));
        inputs.get(1, floats).write(folder.resolve("b.npy"));
        return Terminal.run(folder, "advise ~/a.npy ~/b.npy --json " + options)
                .expect(status)
                .json();
    }

    private static JsonNode row(JsonNode advice, String mode) {
        return advice.path("modes")
                .valueStream()
                .filter(row -> row.path("mode").asText().equals(mode))
                .findFirst()
                .orElseThrow();
    }

    @ParameterizedTest
    @CsvSource({
        "h100,20,tf32x3",
        "h100,30,fp64",
        "h100,10,fp16",
        "h100,6,int8+in=int8/row",
        "b200,2,fp8-e4m3+in=nvfp4",
        "v100,15,fp32",
        "a100,15,bf16x3"
    })
    void the_fastest_mode_that_keeps_the_bits_is_recommended(String gpu, int bits, String expected) {
        assertEquals(
                expected,
                advise("--gpu " + gpu + " --bits " + bits, 1, 0)
                        .path("recommended")
                        .asText());
        assertEquals(
                expected,
                Advice.of(inputs, gpu, bits).recommended().orElseThrow().toString());
    }

    @Test
    void a_back_end_s_own_modes_are_measured_on_a_layer_too() {
        Advice advice = Advice.measuredOn(
                Backends.named("ejml"), inputs, "h100", 30, DeclaredMode.parse("fp32"), DeclaredMode.parse("fp64"));
        assertEquals("fp64", advice.recommended().orElseThrow().toString());
        assertThat(advice.toString(), containsString(" measured "));
    }

    @Test
    void an_overflow_rules_a_mode_out_and_is_named() {
        JsonNode advice = advise("--gpu a100 --bits 10 --mode fp32,tf32,bf16,fp16", 1e5, 0);
        assertEquals("tf32", advice.path("recommended").asText());
        assertThat(row(advice, "fp16").path("range").toString(), containsString("values of A overflow"));
        assertEquals(8, row(advice, "tf32").path("speedup").asDouble());
        assertEquals(2 * 44 * 512, row(advice, "bf16").path("bytes").asInt());
        assertThat(
                row(advise("--bits 1", 1e-9, 0), "fp16").path("range").toString(),
                containsString("100% of A underflows"));
    }

    @Test
    void it_says_when_none_does_and_where_each_speed_comes_from() {
        JsonNode advice = advise("--bits 30 --mode fp32,bf16 --backend ejml", 1, 1);
        assertTrue(advice.path("recommended").isNull());
        assertEquals(
                List.of("measured", "published"),
                Stream.of("fp32", "bf16")
                        .map(mode -> row(advice, mode).path("speedupSource").asText())
                        .toList());
        assertThat(
                advise("--gpu v100 --bits 3 --mode bf16", 1, 2).path("error").asText(),
                containsString("no units for bf16"));
    }

    @Test
    void slips_in_naming_the_operands_and_the_card_are_pointed_out() {
        Tensor.of(new double[] {0.5, 1, 2, 3, 4, 5}, 2, 3).write(folder.resolve("x.npy"));
        Tensor.of(new double[] {1, -127, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, 4, 3).write(folder.resolve("codes.npy"));
        String command = "advise ~/x.npy ~/codes.npy --bits 5";
        assertThat(Terminal.run(folder, command).expect(2).err(), containsString("They fit with --op linear"));
        assertThat(
                Terminal.run(folder, command + " --op linear").expect(0).out(),
                allOf(containsString("codes.npy holds whole numbers"), not(containsString("x.npy holds"))));
        assertThat(Terminal.run(folder, command + " --gpu RTX-4090").expect(2).err(), containsString("that is 'ada'"));
    }

    @Test
    void a_checkpoints_layer_needs_no_activations() {
        assertThat(
                Terminal.run(folder, "advise --bits 8 " + Shared.path("checkpoints/blocks.gguf") + ":q8_0")
                        .expect(0)
                        .out(),
                allOf(containsString("Recommended for linear:64x320:136"), containsString("x is seeded")));
    }

    @Test
    void a_server_that_is_down_is_an_error_and_leaves_the_run_intact() throws IOException {
        Terminal.run(folder, "check --backend ejml --shape 4x4x4 --no-timing --no-golden --reports ~/run")
                .expect(0);
        String saved = Disk.read(folder.resolve("run/run.json"));
        int port;
        try (java.net.ServerSocket socket =
                new java.net.ServerSocket(0, 1, java.net.InetAddress.getLoopbackAddress())) {
            port = socket.getLocalPort();
        }
        assertThat(
                Terminal.run(folder, "report ~/run -o ~/merged --mlflow http://127.0.0.1:" + port)
                        .expect(2)
                        .err(),
                containsString("could not be reached"));
        assertEquals(saved, Disk.read(folder.resolve("run/run.json")));
    }
}
