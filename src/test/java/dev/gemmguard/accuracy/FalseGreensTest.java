package dev.gemmguard.accuracy;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.contains;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.everyItem;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.hasSize;
import static org.hamcrest.Matchers.is;
import static org.hamcrest.Matchers.not;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.Status;
import dev.gemmguard.config.Limits;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.product.Winograd;
import dev.gemmguard.operation.internal.table.LayerParser;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.Attentions;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.testing.Slow;
import dev.gemmguard.testing.Winograds;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;
import java.util.function.IntToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Wrong results that are easy to pass, and right ones that are easy to fail. */
class FalseGreensTest {
    private static GemmGuard guard() {
        try (Scope unused = Scope.ofRun(() -> Settings.USUAL)) {
            return GemmGuard.configured();
        }
    }

    private static Tensor drawn(long seed, DoubleUnaryOperator change, int... sizes) {
        Random random = new Random(seed * 7919);
        return Tensor.of(
                DoubleStream.generate(random::nextGaussian)
                        .limit(IntStream.of(sizes).reduce(1, (x, y) -> x * y))
                        .map(change)
                        .map(value -> (float) value)
                        .toArray(),
                sizes);
    }

    private static LayerInputs normal(Layer layer, long seed, FloatFormat format) {
        return layer.inputs(
                "mine",
                IntStream.range(0, Handles.open(layer).inputs().size())
                        .mapToObj(input -> drawn(3 * seed + input + 1, format::round, layer.inputSizes(input)))
                        .toArray(Tensor[]::new));
    }

    private static double[] run(LayerKernel kernel, LayerInputs inputs) {
        return Kernel.of(kernel, Handles.open(inputs.layer()))
                .compute(Handles.open(inputs).source().inputs(false))
                .toDoubles();
    }

    private static CaseResult compare(String mode, LayerInputs inputs, double[] result) {
        return Checks.seen(guard().compare(
                        "mine",
                        DeclaredMode.parse(mode),
                        inputs,
                        Tensor.of(result, inputs.layer().resultSizes())));
    }

    private static double[] attend(String mode, LayerInputs inputs, Attentions.Fault fault) {
        return run(Attentions.tiled(inputs.layer(), Recipe.parse(mode), 128, fault), inputs);
    }

    private static double[] changed(double[] values, IntToDoubleFunction value) {
        return IntStream.range(0, values.length).mapToDouble(value).toArray();
    }

    @Test
    void headroom_widens_limits_and_lets_no_other_arithmetic_through() {
        Workload deep = Workload.of(Values.POSITIVE, Shape.of(16, 16, 20000));
        Matrix result =
                Kernels.rounding(PrecisionMode.TF32).multiply(deep.a(PrecisionMode.FP32), deep.b(PrecisionMode.FP32));
        assertThat(
                guard().withLimits(Limits.because("another order").rmsHeadroom(3))
                        .compare("mine", PrecisionMode.FP32, deep, result)
                        .findings(),
                contains(startsWith("declared fp32, ran tf32")));
    }

    @ParameterizedTest
    @ValueSource(doubles = {-1e4, -1e9, -Float.MAX_VALUE})
    void rows_under_a_large_mask_hold_a_softmax_or_zeros(double mask) {
        Layer layer = Layer.parse("attention:1x1x8x16,additive-mask");
        Tensor[] tensors = IntStream.range(0, 4)
                .mapToObj(input -> drawn(input + 1, value -> value, layer.inputSizes(input)))
                .toArray(Tensor[]::new);
        tensors[3] = Tensor.of(new double[64], 8, 8);
        double[] unmasked = attend("fp32", layer.inputs("unmasked", tensors), Attentions.Fault.NONE);
        tensors[3] = Tensor.of(changed(new double[64], at -> at < 8 ? 0 : mask), 8, 8);
        LayerInputs inputs = layer.inputs("padded", tensors);
        double[] inFloat = attend("fp32", inputs, Attentions.Fault.NONE);
        Function<IntToDoubleFunction, Status> status = padding -> compare(
                        "fp32", inputs, changed(inFloat, at -> at < 16 ? inFloat[at] : padding.applyAsDouble(at)))
                .status();
        assertThat(
                Stream.<IntToDoubleFunction>of(at -> inFloat[at], at -> unmasked[at], at -> 0)
                        .map(status)
                        .toList(),
                everyItem(is(Status.PASSED)));
        assertThat(
                Stream.<IntToDoubleFunction>of(
                                at -> Double.NaN, at -> Double.POSITIVE_INFINITY, at -> 1.05 * unmasked[at])
                        .map(status)
                        .toList(),
                everyItem(is(Status.FAILED)));
    }

    @ParameterizedTest
    @CsvSource({"boolean-mask,1,0", "additive-mask,0,-Infinity", "additive-mask,0,-10000"})
    void nan_in_slots_that_the_mask_excludes_is_ignored_and_must_not_leak(String kind, double kept, double hidden) {
        Layer layer = Layer.parse("attention:1x1x6x16:1x1x24x16," + kind);
        Tensor[] tensors = IntStream.range(0, 4)
                .mapToObj(input -> drawn(input + 1, value -> value, layer.inputSizes(input)))
                .toArray(Tensor[]::new);
        tensors[3] = Tensor.of(changed(new double[6 * 24], at -> at % 24 < 20 ? kept : hidden), 6, 24);
        double[] right = attend("fp32", layer.inputs("clean", tensors), Attentions.Fault.NONE);
        for (int input = 1; input < 3; input++) {
            double[] values = tensors[input].toDoubles();
            tensors[input] = Tensor.of(
                    changed(values, at -> at / 16 == 22 && at % 16 < 4 ? Double.NaN : values[at]),
                    layer.inputSizes(input));
        }
        LayerInputs inputs = layer.inputs("stale", tensors);
        assertEquals(Status.PASSED, compare("fp32", inputs, right).status());
        assertEquals(
                Status.FAILED,
                compare("fp32", inputs, changed(right, at -> at % 16 < 4 ? Double.NaN : right[at]))
                        .status());
    }

    @ParameterizedTest
    @CsvSource({"fp8-e4m3,0.5", "fp8-e4m3,1.03", "bf16-out16,0.992", "tf32,1.0004"})
    void a_wrong_scale_fails_long_before_any_element_does(String mode, double factor) {
        LayerInputs inputs = normal(Layer.parse("attention:1x1x16x64:1x1x2048x64"), 0, FloatFormat.FP32);
        double[] right = attend(mode, inputs, Attentions.Fault.NONE);
        assertEquals(Status.PASSED, compare(mode, inputs, right).status());
        assertThat(
                compare(
                                mode,
                                inputs,
                                changed(right, at -> Recipe.parse(mode).output().round(factor * right[at])))
                        .toString(),
                allOf(startsWith("budget failed"), containsString("a wrong overall scale")));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            CLIPPED_WEIGHTS   | fp8-e4m3   | E4M3 | 1x2x16x64:1x2x2048x64  | weights clipped at 448 |
            TRUNCATED_OUTPUT  | fp8-e4m3   | E4M3 | 1x2x16x64:1x2x4096x64  | ran fp8-e4m3+algorithm=unpromoted | +algorithm=unpromoted
            PRESCALED_QUERIES | bf16-out16 | BF16 | 1x2x32x128:1x2x200x128 | ran bf16-out16+algorithm=prescaled | +algorithm=prescaled
            """)
    @Slow
    void shipped_shortcuts_of_attention_are_named_and_those_of_good_libraries_can_be_declared(
            Attentions.Fault fault, String mode, FloatFormat format, String sizes, String words, String key) {
        LayerInputs inputs = normal(Layer.parse("attention:" + sizes), 0, format);
        assertEquals(
                Status.PASSED,
                compare(mode, inputs, attend(mode, inputs, Attentions.Fault.NONE))
                        .status());
        double[] result = attend(mode, inputs, fault);
        assertThat(compare(mode, inputs, result).toString(), allOf(startsWith("budget failed"), containsString(words)));
        assertTrue(key == null || compare(mode + key, inputs, result).status() == Status.PASSED);
    }

    @Test
    void winograd_in_16_bits_must_be_declared_and_is_then_held_to_its_own_errors() {
        LayerInputs inputs = Layer.parse("conv:1x32x14x14:16x3x3,padding=1").seeded("normal", 0);
        double[] small = run(Winograds.in(FloatFormat.FP16, 32, 14, 16, 2), inputs);
        assertThat(
                compare("fp16-out16", inputs, small).toString(), containsString("ran fp16-out16+algorithm=winograd"));
        assertEquals(
                Status.PASSED,
                compare("fp16-out16+algorithm=winograd", inputs, small).status());

        double[] large = run(Winograds.in(FloatFormat.BF16, 32, 14, 16, 4), inputs);
        assertEquals(
                Status.PASSED,
                compare("bf16-out16+algorithm=winograd", inputs, large).status());
        // As large as the errors of those tiles, and without their pattern.
        Random random = new Random(1);
        double[] noisy = changed(small, at -> FloatFormat.BF16.round(small[at] + 0.03 * 17 * random.nextGaussian()));
        assertEquals(
                Status.FAILED,
                compare("bf16-out16+algorithm=winograd", inputs, noisy).status());
    }

    @ParameterizedTest
    @CsvSource({"16x1x1,0", "'16x3x3,stride=2',0", "'16x3x3,dilation=2',0", "16x3x3,5", "16x5x5,3", "16x1x7,1"})
    void winograd_applies_to_few_convolutions(String kernel, int tilings) {
        assertThat(Winograd.of(LayerParser.parse("conv:1x4x14x14:" + kernel)), hasSize(tilings));
    }

    @Test
    void a_layer_that_adds_into_its_result_or_skips_part_of_it_fails() {
        LayerInputs inputs = Layer.parse("linear:4x8:4").seeded("normal", 0);
        for (int written : new int[] {16, 12}) {
            LayerKernel adding = LayerKernel.ofFloats((x, w, y) ->
                    IntStream.range(0, 8 * written).forEach(at -> y[at / 8] += x[at / 32 * 8 + at % 8] * w[at % 32]));
            assertThat(
                    guard().check("mine", adding, DeclaredMode.parse("fp32"), inputs)
                            .findings(),
                    hasItem(containsString("never written, or read before")));
        }
    }

    @ParameterizedTest
    @CsvSource({"16,PASSED", "17,SKIPPED"})
    void a_result_that_is_over_half_nan_is_undecided(int spoiledRows, Status status) {
        Layer layer = Layer.parse("matmul:32x64:64x32");
        double[] a = drawn(1, value -> value, 32, 64).toDoubles();
        LayerInputs inputs = layer.inputs(
                "nan",
                Tensor.of(changed(a, at -> at % 64 == 0 && at / 64 < spoiledRows ? Double.NaN : a[at]), 32, 64),
                drawn(2, value -> value, 64, 32));
        List<Dense> operands = Handles.open(inputs).source().inputs(false);
        assertEquals(
                status,
                compare(
                                "fp32",
                                inputs,
                                Kernels.fp32()
                                        .multiply(
                                                Handles.wrap(Matrix.class, operands.get(0)),
                                                Handles.wrap(Matrix.class, operands.get(1)))
                                        .toDoubles())
                        .status());
    }

    private static List<String> failingKinds(Layer layer, LayerKernel.AnyInputs<float[]> kernel) {
        return layer.standardInputs().stream()
                .filter(inputs ->
                        guard().check("mine", LayerKernel.ofFloats(kernel), DeclaredMode.parse("fp32"), inputs)
                                        .status()
                                != Status.PASSED)
                .map(inputs -> inputs.toString().replace("-" + layer, ""))
                .toList();
    }

    private static float sum(int count, IntToDoubleFunction term) {
        float sum = 0;
        for (int p = 0; p < count; p++) {
            sum += (float) term.applyAsDouble(p);
        }
        return sum;
    }

    @Test
    void an_operation_of_your_own_meets_data_on_which_unstable_forms_fail_and_stable_ones_pass() {
        int n = 256;
        Layer softmax = Layer.custom(
                "softmax",
                List.of(new int[] {n}),
                new int[] {n},
                in -> {
                    double total = DoubleStream.of(in[0])
                            .map(x -> Math.exp(x - DoubleStream.of(in[0]).max().orElseThrow()))
                            .sum();
                    return DoubleStream.of(in[0])
                            .map(x -> Math.exp(x - DoubleStream.of(in[0]).max().orElseThrow()) / total)
                            .toArray();
                },
                1e-7,
                1e-5);
        Function<Boolean, LayerKernel.AnyInputs<float[]>> exponentials = shifts -> (in, out) -> {
            float[] x = in.get(0);
            float shift = shifts
                    ? (float) IntStream.range(0, n).mapToDouble(p -> x[p]).max().orElseThrow()
                    : 0;
            float total = sum(n, p -> Math.exp(x[p] - shift));
            IntStream.range(0, n).forEach(p -> out[p] = (float) Math.exp(x[p] - shift) / total);
        };
        assertEquals(List.of(), failingKinds(softmax, exponentials.apply(true)));
        assertThat(failingKinds(softmax, exponentials.apply(false)), hasItem("large"));

        List<int[]> two = List.of(new int[] {n}, new int[] {n});
        Layer distance = Layer.custom(
                "distance",
                two,
                new int[] {1},
                in -> new double[] {
                    IntStream.range(0, n)
                            .mapToDouble(p -> Math.pow(in[0][p] - in[1][p], 2))
                            .sum()
                },
                1e-3,
                0);
        // On tiny data the absolute tolerance is larger than the result, so that case is undecided.
        assertEquals(
                List.of("tiny"),
                failingKinds(distance, (in, out) -> out[0] = sum(n, p -> Math.pow(in.get(0)[p] - in.get(1)[p], 2))));
        assertThat(
                failingKinds(
                        distance,
                        (in, out) -> out[0] = sum(n, p -> Math.pow(in.get(0)[p], 2))
                                + sum(n, p -> Math.pow(in.get(1)[p], 2))
                                - 2 * sum(n, p -> in.get(0)[p] * in.get(1)[p])),
                hasItem("near-equal"));

        Layer covariance = Layer.custom(
                "covariance",
                two,
                new int[] {1},
                in -> {
                    double[] means = Stream.of(in)
                            .mapToDouble(x -> DoubleStream.of(x).average().orElseThrow())
                            .toArray();
                    return new double[] {
                        IntStream.range(0, n)
                                .mapToDouble(p -> (in[0][p] - means[0]) * (in[1][p] - means[1]))
                                .average()
                                .orElseThrow()
                    };
                },
                1e-5,
                1e-5);
        Function<Boolean, LayerKernel.AnyInputs<float[]>> moments = centres -> (in, out) -> {
            float x = sum(n, p -> in.get(0)[p]) / n;
            float y = sum(n, p -> in.get(1)[p]) / n;
            out[0] = centres
                    ? sum(n, p -> (in.get(0)[p] - x) * (in.get(1)[p] - y)) / n
                    : sum(n, p -> in.get(0)[p] * in.get(1)[p]) / n - x * y;
        };
        assertEquals(List.of("tiny"), failingKinds(covariance, moments.apply(true)));
        assertThat(failingKinds(covariance, moments.apply(false)), hasItem("offset"));
    }

    @Test
    void a_layer_whose_data_hides_a_fault_is_called_again() {
        Layer layer = Layer.parse("linear:1x16384:1,bias");
        LayerInputs inputs = layer.seeded("positive", 0);
        Function<Recipe, CaseResult> backwardsInLanes = mode -> Checks.seen(guard().check(
                        "mine",
                        LayerKernel.ofFloats((x, w, bias, y) -> y[0] = bias[0]
                                + sum(
                                        3,
                                        lane -> sum(
                                                (16386 - lane) / 3,
                                                p -> mode.a().keep(x[3 * p + lane], mode.rounding())
                                                        * mode.b().keep(w[3 * p + lane], mode.rounding())))),
                        DeclaredMode.parse("fp32"),
                        inputs));
        assertThat(
                backwardsInLanes.apply(Presets.FP32).toString(),
                allOf(startsWith("budget passed"), not(containsString("Warning"))));
        assertThat(
                backwardsInLanes.apply(Presets.TF32).toString(),
                allOf(startsWith("budget failed"), containsString("called again")));
    }

    @Test
    void sorted_queries_against_nearly_constant_keys_pass() {
        Layer layer = Layer.parse("attention:1x1x40x128:1x1x130x128");
        double[] q = drawn(1, value -> value, 40, 128).toDoubles();
        IntStream.range(0, 40).forEach(row -> Arrays.sort(q, 128 * row, 128 * row + 128));
        LayerInputs inputs = layer.inputs(
                "sorted",
                Tensor.of(q, 1, 1, 40, 128),
                drawn(2, value -> 2 + value / 20, 1, 1, 130, 128),
                drawn(3, value -> value, 1, 1, 130, 128));
        assertEquals(
                Status.PASSED,
                compare("fp32", inputs, attend("fp32", inputs, Attentions.Fault.NONE))
                        .status());
        assertEquals(
                Status.FAILED,
                compare("fp32", inputs, attend("fp32", inputs, Attentions.Fault.TF32_SCORES))
                        .status());
    }

    @Test
    void eight_elements_of_honest_attention_name_nothing() {
        for (int seed = 0; seed < 40; seed++) {
            LayerInputs inputs = normal(Layer.parse("attention:1x1x1x8:1x1x1025x8"), seed, FloatFormat.BF16);
            double[] once = attend("fp32", inputs, Attentions.Fault.NONE);
            assertEquals(
                    List.of(),
                    compare("bf16-out16", inputs, changed(once, at -> FloatFormat.BF16.round(once[at])))
                            .findings());
        }
    }

    @Test
    void a_kernel_that_quantises_may_keep_its_scales_in_float16() {
        for (int seed = 0; seed < 20; seed++) {
            LayerInputs inputs = normal(Layer.parse("linear:16x256:1"), seed, FloatFormat.FP32);
            Tensor x = inputs.get(0, DeclaredMode.parse("fp32"));
            double[] kept = x.quantise("q8_0").toDoubles();
            double[] w = inputs.get(1, DeclaredMode.parse("fp32")).toDoubles();
            assertEquals(
                    List.of(),
                    compare(
                                    "fp32+a=int8/1x32",
                                    inputs,
                                    changed(new double[16], row -> sum(256, p -> kept[256 * row + p] * w[p])))
                            .findings());
        }
    }

    @Test
    void noise_and_a_stray_term_are_blamed_on_no_format() {
        Workload workload = Checks.normal(32, 32, 512);
        Random random = new Random(1);
        Stream.of(
                        Kernels.withOutput(Kernels.fp32(), value -> value + 0.05 * random.nextGaussian()),
                        Kernels.floats((a, b, row, column) ->
                                Kernels.chain(FloatFormat.FP32, true, a, b, 0, 512, 1) + 0.01 * a[100] * b[100]))
                .forEach(kernel -> assertThat(
                        Checks.seen(guard().compare(
                                                "mine",
                                                PrecisionMode.FP32,
                                                workload,
                                                kernel.multiply(
                                                        workload.a(PrecisionMode.FP32),
                                                        workload.b(PrecisionMode.FP32))))
                                .toString(),
                        allOf(
                                startsWith("budget failed"),
                                containsString("No cause was found"),
                                containsString("elements are bad"),
                                not(containsString("declare")))));
    }

    @Test
    void partial_sums_are_named_where_they_reproduce_the_result() {
        Workload workload = Checks.normal(32, 32, 512);
        Gemm split = Kernels.floats(
                (a, b, row, column) -> Kernels.blocked(FloatFormat.FP32, true, a, b, 128, FloatFormat.FP16::round));
        assertThat(
                Checks.seen(guard().compare(
                                        "mine",
                                        PrecisionMode.FP32,
                                        workload,
                                        split.multiply(workload.a(PrecisionMode.FP32), workload.b(PrecisionMode.FP32))))
                        .toString(),
                containsString("It looks like fp32+partials=fp16, with 4 partial sums"));
    }
}
