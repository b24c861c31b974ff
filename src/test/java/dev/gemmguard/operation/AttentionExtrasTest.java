package dev.gemmguard.operation;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.not;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.Status;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.testing.Attentions;
import dev.gemmguard.testing.Checks;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Attention with a soft cap, a window or sinks has the rules of plain attention. */
class AttentionExtrasTest {
    private static final String SIZES = "attention:1x4x9x16:1x2x70x16,";
    private static final DeclaredMode FLOAT = DeclaredMode.parse("fp32");

    private static GemmGuard guard() {
        try (Scope unused = Scope.ofRun(() -> Settings.USUAL)) {
            return GemmGuard.configured();
        }
    }

    private static CaseResult check(Layer ran, String ranIn, int tile, String declared, LayerInputs inputs) {
        LayerKernel kernel = Attentions.tiled(ran, Recipe.parse(ranIn), tile, Attentions.Fault.NONE);
        return Checks.seen(guard().check("mine", kernel, DeclaredMode.parse(declared), inputs));
    }

    @ParameterizedTest
    @ValueSource(strings = {"soft-cap=3", "causal=end,window=20", "sinks", "additive-mask,soft-cap=30,window=5,sinks"})
    void honest_kernels_pass_wherever_they_add_the_sink(String extras) {
        Layer layer = Layer.parse(SIZES + extras);
        for (LayerInputs inputs : layer.standardInputs()) {
            check(layer, "fp32", 16, "fp32", inputs).assertPassed();
            check(layer, "bf16-out16", 32, "bf16-out16", inputs).assertPassed();
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            soft-cap=50          | soft-cap=0           | fp32 | a dropped soft cap
            sinks                | soft-cap=0           | fp32 | ignored sinks
            causal=end,window=20 | causal=end,window=21 | fp32 | one key too wide
            causal=end,window=20 | causal=end,window=19 | fp32 | one key too narrow
            causal=end,window=20 | causal=end           | fp32 | an ignored window
            soft-cap=50          | soft-cap=50          | tf32 | ran tf32
            window=5,sinks       | window=5,sinks       | tf32 | ran tf32
            """)
    void a_fault_fails_by_name(String stated, String ran, String ranIn, String words) {
        LayerInputs inputs = Layer.parse(SIZES + stated).seeded("normal", 0);
        assertThat(
                check(Layer.parse(SIZES + ran), ranIn, 32, "fp32", inputs).toString(),
                allOf(startsWith("budget failed"), containsString(words)));
    }

    @ParameterizedTest
    @ValueSource(ints = {16, 32})
    void a_narrow_running_sum_is_named_whether_the_sink_comes_first_or_last(int tile) {
        Layer layer = Layer.parse("attention:1x4x21x32:1x2x6x32,sinks");
        LayerKernel kernel =
                Attentions.tiled(layer, Recipe.parse("fp16-out16"), tile, Attentions.Fault.SUMS_IN_16_BITS);
        assertThat(
                Checks.run(layer.seeded("normal", 0), "fp16-out16", kernel)
                        .get(0)
                        .toString(),
                allOf(startsWith("budget failed"), containsString("running sum in 11 bits")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"soft-cap=50", "causal=end,window=2", "sinks"})
    void a_finite_mask_hides_a_nan_which_must_not_reach_the_result(String extras) {
        List<Tensor> tensors = new ArrayList<>(List.of(
                Tensor.of(new float[] {0}, 1, 1),
                Tensor.of(new float[] {3, Float.NaN}, 2, 1),
                Tensor.of(new float[] {6, Float.NaN}, 2, 1),
                Tensor.of(new float[] {0, -10000}, 1, 2)));
        boolean hasSink = extras.equals("sinks");
        if (hasSink) {
            tensors.add(Tensor.of(new float[] {0}, 1));
        }
        LayerInputs inputs = Layer.parse("attention:1x1:2x1,additive-mask," + extras)
                .inputs("masked", tensors.toArray(Tensor[]::new));
        assertEquals(
                List.of(Status.PASSED, Status.FAILED, Status.FAILED),
                statuses(inputs, hasSink ? 3 : 6, Float.NaN, hasSink ? 6 : 3));
    }

    @Test
    void a_query_that_sees_only_its_sink_may_give_zero_or_nan_but_nothing_else() {
        LayerInputs inputs = Layer.parse("attention:2x1:1x1,boolean-mask,sinks")
                .inputs(
                        "masked",
                        Tensor.of(new float[] {0, 0}, 2, 1),
                        Tensor.of(new float[] {3}, 1, 1),
                        Tensor.of(new float[] {6}, 1, 1),
                        Tensor.of(new float[] {1, 0}, 2, 1),
                        Tensor.of(new float[] {0}, 1));
        assertEquals(
                List.of(Status.PASSED, Status.PASSED, Status.FAILED),
                Stream.of(0f, Float.NaN, 3f)
                        .map(masked -> guard().compare("mine", FLOAT, inputs, Tensor.of(new float[] {3, masked}, 2, 1))
                                .status())
                        .toList());
    }

    private static List<Status> statuses(LayerInputs inputs, float... results) {
        List<Status> statuses = new ArrayList<>();
        for (float result : results) {
            statuses.add(guard().compare("mine", FLOAT, inputs, Tensor.of(new float[] {result}, 1, 1))
                    .status());
        }
        return statuses;
    }

    @ParameterizedTest
    @ValueSource(ints = {16, 32})
    void fp8_weights_may_be_rounded_against_the_keys_alone_or_the_sink_too(int tile) {
        Layer layer = Layer.parse("attention:1x4x12x64:1x2x4x64,sinks");
        for (String kind : Handles.open(layer).kinds()) {
            CaseResult result = check(layer, "fp8-e4m3", tile, "fp8-e4m3", layer.seeded(kind, 0));
            assertThat(result.toString(), not(startsWith("budget failed")));
        }
    }
}
