package dev.gemmguard.operation;

import static dev.gemmguard.precision.PrecisionMode.FP32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.greaterThan;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.lessThan;
import static org.hamcrest.Matchers.matchesPattern;
import static org.hamcrest.Matchers.not;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.Status;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.operation.internal.product.Activation;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.suite.Result;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.testing.Attentions;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Layers;
import dev.gemmguard.testing.Winograds;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class LayerChecksTest {
    private static final DeclaredMode FLOAT = DeclaredMode.of(FP32);

    private static GemmGuard guard() {
        try (Scope unused = Scope.ofRun(() -> Settings.USUAL)) {
            return GemmGuard.configured();
        }
    }

    private static CaseResult check(LayerKernel kernel, String mode, LayerInputs inputs) {
        return Checks.seen(guard().check("mine", kernel, DeclaredMode.parse(mode), inputs));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "linear:4x16x256:128,bias,gelu-tanh",
                "matmul:2x1x4x8:3x8x5,bias=3x1x5",
                "matmul:8:8",
                "conv:1x4x9x9:6x3x3,padding=1,groups=2,nhwc,bias,relu",
                "complex:8x4:5x8,a=h,b=t",
                "attention:1x8x5x16:1x2x9x16:1x2x9x4,causal=end,scale=0.125,boolean-mask=1x1x1x9"
            })
    void a_layer_reads_what_it_prints(String text) {
        assertEquals(text, Layer.parse(text).toString());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            linaer:4x8:2             | did you mean 'linear'?
            linear:4x8:2,gleu        | unknown linear option 'gleu'
            linear:4x8               | not of the form linear:X:N
            matmul:2x4x8:3x8x5       | do not broadcast
            matmul:4x8:9x5           | has 8 values along the sum, and the second has 9
            attention:3x4x8:2x4x8    | heads must be a multiple
            attention:4x8,scale=big  | scale takes a number, not
            matmul:0x4x8:8x2         | holds no elements
            matmul:99999x1:1x99999   | past the limit of 2^30
            """)
    void a_bad_layer_says_what_is_wrong(String text, String message) {
        assertThat(Checks.error(() -> Layer.parse(text)), containsString(message));
    }

    @ParameterizedTest
    @EnumSource
    void a_linear_layer_passes_with_each_activation_and_hidden_tf32_does_not(Activation activation) {
        Layer layer = Layer.parse("linear:2x9x200:24,bias" + (activation == Activation.NONE ? "" : "," + activation));
        for (LayerInputs inputs : layer.standardInputs()) {
            for (String mode : List.of("fp32", "bf16-out16")) {
                check(Layers.linear(layer, Recipe.parse(mode), activation, Layers.Fault.NONE), mode, inputs)
                        .assertPassed();
            }
            assertThat(
                    check(Layers.linear(layer, Presets.TF32, activation, Layers.Fault.NONE), "fp32", inputs)
                            .toString(),
                    containsString("ran tf32"));
        }
    }

    @Test
    void a_layer_s_faults_are_named_and_located_in_its_own_terms() {
        Layer linear = Layer.parse("linear:2x9x200:24,bias,gelu");
        Function<Layers.Fault, String> message = fault -> check(
                        Layers.linear(linear, Presets.FP32, Activation.GELU, fault), "fp32", linear.seeded("normal", 0))
                .toString();
        assertThat(
                message.apply(Layers.Fault.MISSING_BIAS),
                allOf(
                        containsString("It looks like a missing bias"),
                        matchesPattern("(?s).*batch entry \\d, token \\d, channel \\d+ is.*")));
        assertThat(message.apply(Layers.Fault.OTHER_GELU), containsString("It looks like gelu-tanh in place of gelu"));
        Layer broadcast = Layer.parse("matmul:3x1x4x50:2x50x6");
        assertThat(
                check(
                                Layers.broadcast(broadcast, Presets.FP32, Layers.Fault.FIRST_BATCH_ONLY),
                                "fp32",
                                broadcast.seeded("normal", 0))
                        .toString(),
                containsString("are bad, in batch entries 1-2."));
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 4, 6})
    void winograd_passes_when_declared_but_not_with_tf32_inside(int tile) {
        for (LayerInputs inputs : Layer.parse("conv:1x32x12x12:4x3x3,padding=1").standardInputs()) {
            check(Winograds.convolution(32, 12, 4, tile, value -> value), "fp32+algorithm=winograd", inputs)
                    .assertPassed();
            assertEquals(
                    Status.FAILED,
                    check(
                                    Winograds.convolution(32, 12, 4, tile, FloatFormat.TF32::round),
                                    "fp32+algorithm=winograd",
                                    inputs)
                            .status(),
                    inputs::toString);
        }
        LayerInputs normal = Layer.parse("conv:1x32x12x12:4x3x3,padding=1").seeded("normal", 0);
        assertTrue(tile < 6
                || check(Winograds.convolution(32, 12, 4, tile, value -> value), "fp32", normal)
                                .status()
                        == Status.FAILED);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "complex:5x40:40x7|nn",
                "complex:40x5:7x40,a=h,b=t|ht",
                "complex:40x5:7x40,a=t,b=h|th",
                "complex:40x5:7x40,a=h,b=h|hh"
            })
    void complex_products_pass_in_both_widths_and_methods_and_a_lost_conjugation_fails(String text, String forms) {
        for (LayerInputs inputs : Layer.parse(text).standardInputs()) {
            for (FloatFormat width : List.of(FloatFormat.FP32, FloatFormat.FP64)) {
                BiFunction<String, Boolean, LayerKernel> kernel = (own, three) -> LayerKernel.ofDoubles((a, b, c) ->
                        System.arraycopy(Layers.complex(a, b, 5, 7, 40, own, three, width), 0, c, 0, c.length));
                check(kernel.apply(forms, false), width.toString(), inputs).assertPassed();
                check(kernel.apply(forms, true), width + "+algorithm=3m", inputs)
                        .assertPassed();
                assertEquals(
                        forms.contains("h"),
                        check(kernel.apply(forms.replace('h', 't'), false), width.toString(), inputs)
                                        .status()
                                == Status.FAILED);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "attention:2x4x9x16:2x2x37x16",
                "attention:1x2x37x16,causal",
                "attention:1x1x9x16:1x1x5x16,causal=end",
                "attention:1x2x9x16:1x2x70x16,boolean-mask",
                "attention:1x2x9x16,additive-mask",
                "attention:1x4x1x32:1x1x300x32"
            })
    void honest_attention_passes(String text) {
        Layer layer = Layer.parse(text);
        for (String mode : List.of("fp32", "tf32", "bf16-out16", "fp16-out16+scores=fp16")) {
            layer.standardInputs()
                    .forEach(inputs -> check(
                                    Attentions.tiled(layer, Recipe.parse(mode), 16, Attentions.Fault.NONE),
                                    mode,
                                    inputs)
                            .assertPassed());
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            UNMASKED_PADDING  | bf16-out16 | negative-scores | 1x2x9x32:1x2x77x32   | 19 keys of zero padding left unmasked
            CAUSAL_OFF_BY_ONE | bf16-out16 | normal          | 1x2x40x32,causal     | shows one key too many
            SUMS_IN_16_BITS   | bf16-out16 | offset-values   | 1x1x16x32:1x1x4099x32 | budget failed
            STALE_MAXIMUM     | bf16-out16 | rising-scores   | 1x2x9x32:1x2x131x32  | head
            SCORES_IN_16_BITS | fp16-out16 | large-logits    | 1x2x40x64            | fp16-out16+scores=fp16
            TF32_SCORES       | fp32       | normal          | 1x2x40x64            | budget failed
            HEADS_IN_TURN     | fp32       | normal          | 1x4x9x16:1x2x20x16   | heads in turn
            """)
    void faults_of_attention_fail_and_are_named(
            Attentions.Fault fault, String mode, String kind, String sizes, String words) {
        Layer layer = Layer.parse("attention:" + sizes);
        CaseResult result = check(Attentions.tiled(layer, Recipe.parse(mode), 32, fault), mode, layer.seeded(kind, 0));
        assertThat(result.toString(), allOf(startsWith("budget failed"), containsString(words)));
    }

    @Test
    void a_query_that_sees_no_key_may_give_zeros_or_nan_but_nothing_else() {
        Layer layer = Layer.parse("attention:2x1:1x1,boolean-mask");
        LayerInputs inputs = layer.inputs(
                "masked",
                Tensor.of(new float[] {1, 2}, 2, 1),
                Tensor.of(new float[] {3}, 1, 1),
                Tensor.of(new float[] {5}, 1, 1),
                Tensor.of(new float[] {1, 0}, 2, 1));
        assertEquals(
                List.of(Status.PASSED, Status.PASSED, Status.FAILED),
                Stream.of(0f, Float.NaN, 5f)
                        .map(masked -> guard().compare("mine", FLOAT, inputs, Tensor.of(new float[] {5, masked}, 2, 1))
                                .status())
                        .toList());
    }

    @Test
    void an_operation_of_your_own_has_figures_a_cap_and_a_golden(@TempDir Path folder) {
        Layer norm = Layer.custom(
                "norm",
                List.of(new int[] {64}),
                new int[] {64},
                in -> {
                    double length = Math.sqrt(
                            DoubleStream.of(in[0]).map(value -> value * value).sum());
                    return DoubleStream.of(in[0]).map(value -> value / length).toArray();
                },
                0,
                1e-5);
        BiFunction<Float, Boolean, CaseResult> run = (factor, update) -> {
            try (Scope unused = Scope.ofRun(() ->
                    Settings.USUAL.with(Setting.GOLDEN, folder.toString()).with(Setting.UPDATE, update.toString()))) {
                return Checks.seen(GemmGuard.configured()
                        .check(
                                "mine",
                                LayerKernel.ofFloats((in, out) -> {
                                    float length = (float) Math.sqrt(IntStream.range(0, 64)
                                            .mapToDouble(at -> in.get(0)[at] * in.get(0)[at])
                                            .sum());
                                    IntStream.range(0, 64).forEach(at -> out[at] = in.get(0)[at] / length * factor);
                                }),
                                FLOAT,
                                norm.seeded("normal", 0)));
            }
        };
        run.apply(1f, true).golden().assertPassed();
        assertThat(run.apply(1f, false).figures().get("maxRelative"), allOf(greaterThan(0.0), lessThan(1e-6)));
        assertEquals(
                List.of(Status.PASSED, Status.FAILED),
                List.of(
                        run.apply(1.000003f, false).status(),
                        run.apply(1.000003f, false).golden().status()));
        assertThat(
                run.apply(1.001f, false).toString(),
                allOf(containsString("times atol + rtol"), containsString("a wrong overall scale, of 1.001")));
    }

    @Test
    void a_winograd_result_that_its_neighbours_drown_is_undecided() {
        LayerInputs inputs = Layer.parse("conv:1x1x4x4:3x3x3,padding=1").seeded("wide-range", 142);
        assertThat(
                Stream.of(2, 4, 6)
                        .map(tile -> check(
                                        Winograds.convolution(1, 4, 3, tile, value -> value),
                                        "fp32+algorithm=winograd",
                                        inputs)
                                .status())
                        .toList(),
                allOf(hasItem(Status.SKIPPED), not(hasItem(Status.FAILED))));
    }

    @Test
    void padding_queries_may_give_what_libraries_do_and_hide_nothing() {
        Layer layer = Layer.parse("attention:2x1:1x1,additive-mask");
        LayerInputs inputs = layer.inputs(
                "padded",
                Tensor.of(new float[] {1, 2}, 2, 1),
                Tensor.of(new float[] {3}, 1, 1),
                Tensor.of(new float[] {5}, 1, 1),
                Tensor.of(new float[] {0, -1e9f}, 2, 1));
        for (float padding : new float[] {-7, 5.001f, Float.NaN, Float.POSITIVE_INFINITY}) {
            assertEquals(
                    Status.FAILED,
                    guard().compare("mine", FLOAT, inputs, Tensor.of(new float[] {5, padding}, 2, 1))
                            .status());
        }
        for (float padding : new float[] {0, 5}) {
            CaseResult result = guard().compare("mine", FLOAT, inputs, Tensor.of(new float[] {5, padding}, 2, 1));
            assertEquals(
                    List.of(Status.PASSED, 0.0),
                    List.of(result.status(), result.figures().get("rmsRelative")));
            assertThat(result.notes(), hasItem(startsWith("1 element of queries whose keys are all masked")));
            assertEquals(
                    Status.FAILED,
                    guard().compare("mine", FLOAT, inputs, Tensor.of(new float[] {5.001f, padding}, 2, 1))
                            .status());
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "boolean-mask|true|the mask inverted",
                "additive-mask|false|a mask of booleans that was given as numbers"
            })
    void a_mask_in_another_convention_is_named(String declared, boolean inverted, String words) {
        Layer ran = Layer.parse("attention:1x2x9x16:1x2x40x16,boolean-mask");
        LayerInputs drawn = ran.seeded("normal", 0);
        Tensor[] tensors =
                IntStream.range(0, 4).mapToObj(input -> drawn.get(input, FLOAT)).toArray(Tensor[]::new);
        int[] sizes = tensors[3].sizes();
        float[] mask = tensors[3].toFloats();
        IntStream.range(0, mask.length).filter(at -> inverted).forEach(at -> mask[at] = 1 - mask[at]);
        tensors[3] = Tensor.of(mask, sizes);
        LayerKernel kernel = LayerKernel.ofFloats((inputs, result) -> Attentions.onArrays(
                        ran, Presets.FP32, 16, Attentions.Fault.NONE)
                .run(
                        IntStream.range(0, 4)
                                .mapToObj(input -> drawn.get(input, FLOAT).toFloats())
                                .toList(),
                        result));
        assertThat(
                check(
                                kernel,
                                "fp32",
                                Layer.parse("attention:1x2x9x16:1x2x40x16," + declared)
                                        .inputs("other", tensors))
                        .toString(),
                containsString(words));
    }

    @Test
    void a_layer_is_timed() {
        Layer layer = Layer.parse("linear:4x64:8,bias");
        Result result = guard().runsWithin(
                        "mine",
                        Layers.linear(layer, Presets.FP32, Activation.NONE, Layers.Fault.NONE),
                        layer,
                        Duration.ofNanos(1));
        assertEquals(Status.FAILED, result.status());
        assertThat(result.figures().get("medianSeconds"), greaterThan(0.0));
    }

    @Test
    void vector_kernels_have_adapters_of_their_own() {
        Gemm.DotKernel dot = (x, y) -> (float) IntStream.range(0, x.length)
                .mapToDouble(at -> (double) x[at] * y[at])
                .sum();
        for (Workload workload : List.of(Checks.normal(5, 3, 40), Checks.normal(6, 1, 40), Checks.normal(1, 1, 40))) {
            assertEquals(
                    Status.PASSED, Checks.check(Gemm.ofDot(dot), FP32, workload).status());
            assertThat(
                    Checks.check(
                                    Gemm.ofMatrixVector((a, x, y, m, k) -> IntStream.range(1, m)
                                            .forEach(row ->
                                                    y[row] = dot.dot(Arrays.copyOfRange(a, row * k, row * k + k), x))),
                                    FP32,
                                    workload)
                            .findings(),
                    hasItem(containsString("never written")));
        }
    }

    @ParameterizedTest
    @CsvSource({"6,600009", "13,600106"})
    void one_channel_leaves_winograd_room_for_its_transforms(int side, int seed) {
        LayerInputs inputs = Layer.parse("conv:1x1x" + side + "x" + side + ":3x3x3,padding=1")
                .seeded("cancelling", seed);
        Function<DoubleUnaryOperator, Status> status =
                factor -> check(Winograds.convolution(1, side, 3, 6, factor), "fp32+algorithm=winograd", inputs)
                        .status();
        assertEquals(Status.PASSED, status.apply(value -> value));
        assertEquals(Status.FAILED, status.apply(FloatFormat.TF32::round));
    }

    @Test
    void four_queries_on_offset_values_do_not_name_narrow_scores_by_chance() {
        Layer layer = Layer.parse("attention:1x4x1x16:1x2x1837x16");
        LayerInputs inputs = layer.seeded("offset-values", 700075);
        for (int tile : new int[] {16, 32, 64, 1837}) {
            assertEquals(
                    List.of(),
                    check(Attentions.tiled(layer, Recipe.parse("tf32"), tile, Attentions.Fault.NONE), "tf32", inputs)
                            .findings());
        }
    }
}
