package dev.gemmguard.operation;

import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.FP8_E4M3;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.greaterThan;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.reference.Float64Product;
import dev.gemmguard.accuracy.internal.verdict.Judgement;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.internal.table.LayerParser;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.probe.Arithmetic;
import dev.gemmguard.probe.Probe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import dev.gemmguard.suite.internal.check.Subject;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.GgmlBlocks;
import dev.gemmguard.tensor.internal.Scaling;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.testing.QuantisedKernels;
import dev.gemmguard.testing.Slow;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class QuantisedLayersTest {
    private static final DeclaredMode FLOATS = DeclaredMode.parse("fp32");

    private static Entry check(LayerKernel kernel, String mode, LayerInputs inputs) {
        return AccuracyCheck.run(
                        Checks.session(),
                        Checks.subject(Kernel.of(kernel, Handles.open(inputs.layer())), mode),
                        Handles.open(inputs))
                .entry();
    }

    private static Entry check(
            String x, String inside, String weight, String mode, String sizes, String kind, int style, String fault) {
        Layer layer = Layer.parse("linear:" + sizes + (x == null ? "" : ",x=" + x) + ",weight=" + weight);
        return check(
                QuantisedKernels.linear(
                        Objects.toString(x, ""),
                        Objects.toString(inside, ""),
                        weight,
                        style,
                        fault,
                        Recipe.parse(mode).output()),
                mode,
                layer.seeded(kind, 0));
    }

    @ParameterizedTest
    @CsvSource({
        "e4m3/tensor,,e4m3/tensor,fp8-e4m3",
        "e5m2/row,,e4m3/row,fp8-e4m3+a=e5m2+out=bf16",
        "e4m3/1x128,,e4m3/128x128,fp8-e4m3+promote=128",
        "mxfp8,,mxfp6,fp32",
        "mxfp4,,mxfp4,fp32",
        "nvfp4,,nvfp4,fp32+out=bf16",
        "int8/row/minmax,,int8/row,int8",
        ",,int4/1x128/minmax,fp32",
        ",,q4_0,fp32",
        ",,q8_0,fp16-out16",
        ",q8_0,q4_0,fp32+a=q8_0",
        ",int8/row/half-step,int8/row,int8+a=int8/row",
        ",mxfp4/ceil,mxfp4,fp32+a=mxfp4",
        ",e4m3/1x128/rceil,e4m3/128x128,fp8-e4m3+a=e4m3/1x128"
    })
    void honest_kernels_pass_every_standard_kind_without_a_warning(
            String x, String inside, String weight, String mode) {
        List<String> kinds =
                Handles.open(Layer.parse("linear:1x32:1,weight=q8_0")).kinds();
        for (int kind = 0; kind < kinds.size(); kind++) {
            Entry entry = check(
                    x, inside, weight, mode, "3x328:40", kinds.get(kind), mode.startsWith("int8") ? 1 : kind % 3, "");
            assertEquals(Outcome.PASSED, entry.outcome(), entry::toString);
            // Where nothing cancels, a narrow output drowns what the operands lose.
            assertFalse(entry.has(Fact.WARNING) && !kinds.get(kind).equals("positive"), entry::toString);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "e4m3/1x128,,e4m3/128x128,fp8-e4m3,normal,partial block left unscaled",
        "e4m3/1x128,,e4m3/128x128,fp8-e4m3+out=bf16,spread-scales,transposed scales",
        ",,int4/1x32,fp32,normal,scales shifted by one",
        "mxfp8,,mxfp8,fp32,spread-scales,read as swizzled",
        "nvfp4,,nvfp4,fp32+out=bf16,normal,global scale",
        ",,int4/1x32,fp32,normal,first scale used for all its blocks",
        ",,int8/row,fp32,normal,signed codes read as unsigned",
        ",,int8/1x128/minmax,fp32,normal,unsigned codes read as signed",
        ",,int8/1x32,fp32,normal,scales rounded to bfloat16",
        ",,int8/1x32,fp32,spread-scales,flushed to zero where subnormal",
        ",,q4_0,fp32,normal,swapped nibbles",
        ",q8_0,q4_0,fp32+a=q8_0,normal,swapped nibbles",
        "mxfp4,,mxfp4,fp32,normal,swapped nibbles",
        ",,int4/1x128/minmax,fp16-out16,normal,zero point that is off by one",
        "q8_0,,q4_0,fp32,tiny-activations,multiplied in float16",
        ",q8_0,q8_0,fp32+a=q8_0,tiny-activations,multiplied in float16",
        "int8/row,,int8/row,int8,positive,saturate at int16",
        "e4m3/row,,e4m3/row,fp8-e4m3,normal,saturates early",
        ",e4m3/row,e4m3/row,fp8-e4m3+a=e4m3/row,normal,wrong overall scale"
    })
    void each_shipped_fault_fails_by_name(
            String x, String inside, String weight, String mode, String kind, String fault) {
        Entry entry = check(x, inside, weight, mode, "4x328:260", kind, 1, fault);
        assertTrue(entry.failed(), entry::toString);
        assertThat(entry.toString(), containsString(fault));
    }

    @ParameterizedTest
    @CsvSource({"2,6,transpose them", "5,7,check that they belong"})
    void scales_that_fit_no_block_get_the_remedy_that_can_work(int rows, int columns, String remedy) {
        assertThat(
                assertThrows(
                                GemmGuardException.class,
                                () -> Scaling.blockFor(
                                        new Size(6, 64), new Size(rows, columns), Optional.empty(), "name it"))
                        .getMessage(),
                containsString(remedy));
    }

    @Test
    void scales_that_are_rounded_in_another_way_than_declared_get_a_hint() {
        Entry entry = check(null, "q8_0", "q8_0", "fp32+a=int8/1x32", "64x64:64", "tiny-activations", 1, "");
        assertTrue(entry.failed(), entry::toString);
        assertThat(entry.toString(), containsString("round its scales in another way"));
    }

    @Test
    void an_integer_product_has_no_tolerance() {
        LayerInputs inputs = Layer.parse("linear:3x8192:5,x=int8,weight=int8").seeded("positive", 0);
        List<Dense> given = Handles.open(inputs).source().inputs(false);
        double[] exact = Float64Product.ejml(given.get(0), given.get(1).transposed());
        Function<Dense, Entry> judge = result -> AccuracyCheck.of(
                        Checks.session(),
                        Subject.recorded("mine", Presets.INT8, Commands.NONE),
                        Handles.open(inputs),
                        result)
                .entry();
        assertThat(exact[7], greaterThan(0x1p24));
        assertEquals(Outcome.PASSED, judge.apply(Dense.wrap(3, 5, exact)).outcome());
        assertEquals(
                Outcome.PASSED,
                judge.apply(Dense.wrap(3, 5, exact).stored(false)).outcome());
        exact[7]++;
        assertThat(
                judge.apply(Dense.wrap(3, 5, exact)).toString(),
                allOf(containsString("no tolerance, and token 1, channel 2"), containsString("1 of 15 elements")));
        assertThat(
                Checks.error(() -> Checks.check(Kernels.fp32(), "int8", Checks.normal(4, 4, 4))),
                containsString("int8+in=int8/row"));
    }

    private static Gemm quantising(String mode) {
        return Backends.gemm("emulated-h100", DeclaredMode.parse(mode));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "fp32+a=q8_0",
                "fp32+b=q4_0",
                "fp32+in=int8/row",
                "fp32+in=e4m3/tensor",
                "fp32+a=e4m3/1x128+b=e4m3/128x128",
                "fp32+in=mxfp4",
                "fp32+in=nvfp4",
                "fp32+a=mxfp8+out=bf16"
            })
    @Slow
    void undeclared_quantising_is_named_by_the_data_and_by_the_probe(String mode) {
        Workload workload = Checks.normal(150, 140, 384);
        Gemm kernel = quantising(mode);
        Judgement alone = Checks.judge(kernel, FP32, workload);
        assertThat(
                alone.findings().get(0).text(), containsString("declared fp32, ran " + mode.replace("+out=bf16", "")));
        assertEquals(Outcome.PASSED, Checks.check(kernel, mode, workload).outcome());
        Arithmetic measured = Probe.measure(kernel, Shape.of(150, 140, 384));
        assertThat(measured.name() + " " + measured.limits() + " ", containsString(mode));
        assertTrue(measured.name().equals(mode) || mode.contains("128x128"), measured::name);
        assertTrue(measured.isWithin(DeclaredMode.parse(mode)));
        assertFalse(measured.isWithin(DeclaredMode.parse("bf16-out16")));
    }

    @Test
    void a_right_scale_passes_where_a_forgotten_or_coarser_one_fails() {
        Workload drawn = Checks.normal(24, 24, 512);
        Workload small = Checks.workload(
                "small", Handles.open(drawn.a(FP32)).map(false, value -> value / 500), Handles.open(drawn.b(FP32)));
        String mode = "fp8-e4m3+in=e4m3/tensor";
        Entry right = Checks.check(quantising(mode), mode, small);
        assertEquals(Outcome.PASSED, right.outcome(), right::toString);
        assertThat(right.figure(Figure.QUANTISING_ERROR), greaterThan(30 * right.figure(Figure.KERNEL_ERROR)));
        assertEquals(Outcome.PASSED, Checks.check(Kernels.fp32(), mode, small).outcome());
        assertThat(
                Checks.check(Kernels.emulated(FP8_E4M3), mode, small).toString(),
                allOf(containsString("failed"), containsString("It looks like fp8-e4m3:")));
        assertTrue(Checks.check(quantising("fp32+a=q4_0"), "fp32+a=q8_0", small).failed());
    }

    @ParameterizedTest
    @CsvSource({"512,fp32", "4096,fp32", "4096,bf16"})
    void losing_promotion_fails(int k, String out) {
        String promoted = "fp8-e4m3+promote=128+out=" + out;
        LayerInputs inputs = Layer.parse("linear:24x" + k + ":24,x=e4m3/tensor,weight=e4m3/tensor")
                .seeded("normal", 0);
        List<Dense> given = Handles.open(inputs).source().inputs(false);
        Function<String, Entry> judge = ran -> AccuracyCheck.of(
                        Checks.session(),
                        Subject.recorded("mine", Recipe.parse(promoted), Commands.NONE),
                        Handles.open(inputs),
                        new Emulator(Card.H100, Recipe.parse(ran))
                                .product(given.get(0), given.get(1).transposed()))
                .entry();
        assertEquals(Outcome.PASSED, judge.apply(promoted).outcome());
        Entry lost = judge.apply("fp8-e4m3+out=" + out);
        assertTrue(lost.failed(), lost::toString);
        assertEquals(Recipe.parse("fp8-e4m3+out=" + out).toString(), lost.fact(Fact.DECLARATION), lost::toString);
    }

    @ParameterizedTest
    @ValueSource(strings = {"q4_k", "q6_k"})
    void the_k_formats_reach_a_kernel_as_blocks(String format) {
        LayerInputs inputs = Layer.parse("linear:1x512:9,weight=" + format).seeded("spread-scales", 0);
        Entry entry = check(
                LayerKernel.ofPacked((x, weight, y) -> {
                    Dense values =
                            GgmlBlocks.of(Scheme.parse(format)).orElseThrow().unpack(weight, new Size(9, 512));
                    System.arraycopy(
                            Dense.wrap(9, 1, Float64Product.ejml(values, Dense.wrap(512, 1, x)))
                                    .toFloats(),
                            0,
                            y,
                            0,
                            9);
                }),
                "fp32",
                inputs);
        assertEquals(Outcome.PASSED, entry.outcome(), entry::toString);
    }

    @Test
    void the_standard_cases_have_what_hides_behind_equal_scales() {
        Layer layer = Layer.parse(LayerParser.standardCases("linear,weight=int4/1x128")
                .get(0)
                .computation()
                .toString());
        assertTrue(layer.inputSizes(1)[1] % 128 != 0);
        DoubleSummaryStatistics spread = Arrays.stream(
                        layer.seeded("spread-scales", 0).get(1, FLOATS).scales().toDoubles())
                .summaryStatistics();
        assertThat(spread.getMax() / spread.getMin(), greaterThan(100.0));
        assertEquals(0, layer.seeded("zero-block", 0).get(1, FLOATS).scales().toFloats()[0]);
    }

    @Test
    void modes_are_spelt_one_way_and_bad_ones_say_what_is_valid() {
        Stream.of("fp32+a=q8_0", "fp8-e4m3+in=e4m3/tensor", "int8", "int8+in=int8/row+out=bf16", "fp32+b=mxfp4/rceil")
                .forEach(mode -> assertEquals(
                        mode, DeclaredMode.parse(mode.toUpperCase(Locale.ROOT)).toString()));
        assertThat(Checks.error(() -> DeclaredMode.parse("fp32+a=int8")), containsString("int8/tensor, int8/row"));
        assertThat(Checks.error(() -> DeclaredMode.parse("fp32+a=q8_1")), containsString("did you mean 'q8_0'"));
        assertThat(
                Checks.error(() -> DeclaredMode.parse("fp32+b=q4_k")),
                containsString("hand over the quantised tensor"));
        assertThat(
                Checks.error(() -> Tensor.of(new float[] {1, Float.NaN}, 1, 2).quantise("q8_0")),
                containsString("column 1 is NaN"));
        assertThat(
                Checks.error(() -> check("e5m2/row", null, "e5m2/row", "fp8-e4m3", "2x64:2", "normal", 0, "")),
                containsString("holds e5m2 codes"));
    }
}
