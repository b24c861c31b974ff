package dev.gemmguard.formula;

import static dev.gemmguard.testing.TinyLlama.TOKENS;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.greaterThan;
import static org.hamcrest.Matchers.lessThan;
import static org.hamcrest.Matchers.not;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.Status;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.junit.GemmAssertions;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.Model;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.testing.TinyLlama;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A language model's checkpoint, with an engine in plain Java. The Python tests have the real engines. */
class DecoderTest {
    @TempDir
    Path folder;

    @BeforeEach
    void save() {
        TinyLlama.right().save(folder);
    }

    private static LayerInputs inputs(Model model, long... tokens) {
        return model.inputs("seeded", Map.of("tokens", Tensor.of(tokens, tokens.length)));
    }

    private static LayerInputs inputs(Model model) {
        return inputs(model, IntStream.of(TOKENS).asLongStream().toArray());
    }

    private Entry judge(TinyLlama engine, String mode) {
        return Checks.run(inputs(Model.read(folder)), mode, LayerKernel.ofEngine(unused -> List.of(engine.allLogits())))
                .get(0);
    }

    @Test
    void an_engine_is_one_lambda() {
        try (Scope unused = Scope.ofRun(() -> Settings.USUAL)) {
            assertEquals(
                    Status.PASSED,
                    GemmAssertions.assertDecodes(folder, TOKENS, TinyLlama.right())
                            .status());
        }
    }

    @Test
    void another_base_is_named_with_its_value_and_the_first_wrong_token() {
        Entry entry = judge(new TinyLlama(12_000, value -> value), "fp32");
        assertThat(entry.toString(), containsString("another rotary base, about 12000 in place of 10000"));
        assertEquals(1, entry.figure(Figure.FIRST_WRONG_TOKEN));
    }

    @Test
    void zeros_are_not_put_down_to_a_constant() {
        LayerKernel zeros = LayerKernel.ofEngine(unused -> List.of(new float[TOKENS.length * TinyLlama.VOCABULARY]));
        Entry entry = Checks.run(inputs(Model.read(folder)), "fp32", zeros).get(0);
        assertEquals(Status.FAILED, entry.status());
        assertThat(entry.toString(), not(containsString("another")));
    }

    @Test
    void a_narrow_cache_must_be_declared_and_then_has_the_divergence_that_is_predicted() {
        assertThat(
                judge(new TinyLlama(10_000, FloatFormat.FP16::round), "fp32").toString(),
                containsString("It looks like fp32+cache=fp16"));
        assertEquals(
                Status.FAILED,
                judge(new TinyLlama(10_000, FloatFormat.BF16::round), "fp32+cache=fp16")
                        .status());
        Entry declared = judge(new TinyLlama(10_000, FloatFormat.FP16::round), "fp32+cache=fp16");
        assertEquals(Status.PASSED, declared.status(), declared::toString);
        assertThat(
                declared.figure(Figure.KL) / declared.figure(Figure.EXPECTED_KL),
                allOf(greaterThan(0.5), lessThan(2.0)));
    }

    @Test
    void with_its_states_only_the_faulty_layer_fails() {
        TinyLlama engine = TinyLlama.right().loading("model.layers.0.mlp.up_proj", "model.layers.1.mlp.up_proj");
        float[] logits = engine.allLogits();
        List<float[]> values =
                List.of(TinyLlama.joined(engine.states.get(0)), TinyLlama.joined(engine.states.get(1)), logits);
        List<Entry> entries = Checks.run(
                inputs(Model.read(folder).withOutputs("layer0", "layer1", "logits")),
                "fp32",
                LayerKernel.ofEngine(unused -> values));
        assertEquals(
                List.of(Status.FAILED, Status.PASSED, Status.PASSED),
                entries.stream().map(Entry::status).toList());
        assertEquals("seeded/layer0", entries.get(0).name());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            "llama"                   | "falcon"                                     | the model_type 'falcon' is not covered
            "rope_theta"              | "residual_multiplier"                        | 'residual_multiplier' is not understood
            "rope_theta": 10000.0     | "rope_scaling": {"type": "ntk"}              | 'rope_scaling.rope_type' is 'ntk'
            "rope_theta": 10000.0     | "rope_scaling": {"mscale": 2}                | 'rope_scaling.mscale' is not understood
            "rope_theta": 10000.0     | "hidden_act": "relu2"                        | 'hidden_act' is 'relu2'
            "rope_theta": 10000.0     | "rope_interleaved": true                     | 'rope_interleaved' is true
            "rope_theta": 10000.0     | "attention_bias": true                       | needs the tensor 'model.layers.0.self_attn.q_proj.bias'
            "rope_theta": 10000.0     | "num_key_value_heads": 1                     | is 32x32, but the model's settings make it 16x32
            "num_hidden_layers": 2    | "num_hidden_layers": 1                       | has a tensor 'model.layers.1.input_layernorm.weight'
            "num_hidden_layers": 2    | "num_hidden_layers": "two"                   | 'num_hidden_layers' must be a whole number
            true                      | false                                        | needs the tensor 'lm_head.weight'
            """)
    void what_is_not_understood_is_refused_by_name(String original, String changed, String message) {
        Disk.write(folder.resolve("config.json"), TinyLlama.CONFIG.replace(original, changed));
        assertThat(
                Checks.error(() -> Model.read(folder)),
                allOf(containsString(folder.toString()), containsString(message)));
    }

    @Test
    void a_configuration_saved_on_windows_gives_the_same() {
        Disk.write(folder.resolve("config.json"), "\ufeff" + TinyLlama.CONFIG.replace("\n", "\r\n"));
        assertEquals(Status.PASSED, judge(TinyLlama.right(), "fp32").status());
    }

    @Test
    void bad_tokens_values_and_modes_are_refused() {
        Model model = Model.read(folder);
        assertThat(Checks.error(() -> inputs(model, 3, 96)), containsString("from 0 to 95, but number 1 is 96"));
        assertThat(Checks.error(() -> model.withOutputs("layer2")), containsString("for N from 0 to 1"));
        assertThat(
                Checks.error(() -> judge(TinyLlama.right(), "fp32+b=q4_0")),
                containsString("Give the quantised checkpoint"));
        assertThat(
                Checks.error(() -> Checks.check(Kernels.fp32(), "fp32+cache=fp16", Checks.normal(4, 4, 4))),
                containsString("a mode for a language model"));
    }

    @ParameterizedTest
    @CsvSource({"fp32+a=ggml+cache=fp16", "bf16-out16+cache=e4m3/row", "tf32+a=ggml"})
    void a_mode_is_spelt_as_it_was_read(String mode) {
        assertEquals(mode, Recipe.parse(mode).toString());
        assertEquals(mode, Recipe.parse(mode).simplest().toString());
    }
}
