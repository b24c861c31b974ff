package dev.gemmguard.emulation;

import static dev.gemmguard.precision.PrecisionMode.BF16;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.empty;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.accuracy.internal.explanation.Explanation;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.suite.internal.Steps;
import dev.gemmguard.suite.internal.Suite;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Slow;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class OtherUnitsTest {
    private static double dot(String card, String mode, double c, float[] a, float[] b) {
        return new Emulator(Card.parse(card), Recipe.parse(mode))
                .product(Dense.wrap(1, a.length, a), Dense.wrap(b.length, 1, b), Dense.wrap(1, 1, new double[] {c}))
                .at(0);
    }

    /** The values are those of MMA-Sim's paper. */
    @ParameterizedTest
    @CsvSource({
        "mi200,fp16,0",
        "mi300x,fp16,-0.5",
        "mi300x,fp8-e5m2fnuz,-1",
        "v100,fp16,0",
        "ada,fp16,-0.5",
        "h100,fp16,-0.75",
        "h100,fp8-e5m2,0",
        "b200-native,fp8-e5m2,-0.75"
    })
    void each_unit_gives_its_published_answer_to_one_telling_sum(String card, String mode, double expected) {
        assertEquals(expected, dot(card, mode, 0x1p23, new float[] {-0x1p13f, -0.5f, -0.25f, -0.125f}, new float[] {
            0x1p10f, 1, 1, 1
        }));
    }

    @Test
    void the_mi200_flushes_float16_subnormals_and_the_mi300_keeps_them() {
        assertEquals(0, dot("mi200", "fp16", 0, new float[] {0x1p-15f}, new float[] {4}));
        assertEquals(0x1p-13, dot("mi300x", "fp16", 0, new float[] {0x1p-15f}, new float[] {4}));
    }

    @Test
    void tf32_conversion_is_a_choice_and_e4m3_saturates() {
        float[] tie = {1 + 0x1p-11f};
        float[] one = {1};
        assertEquals(
                List.of(1.0, 1 + 0x1p-10, 1.0),
                Stream.of("tf32", "tf32+round=away", "tf32+round=zero")
                        .map(mode -> dot("h100", mode, 0, tie, one))
                        .toList());
        assertEquals(1, dot("mi300x", "tf32", 0, new float[] {1 + 0x1.fp-11f}, one));
        assertEquals(448, dot("h100", "fp8-e4m3", 0, new float[] {500}, one));
        assertEquals(-448, dot("h100", "fp8-e4m3+out=e4m3", 0, new float[] {-32}, new float[] {32}));
    }

    @Test
    void every_result_says_what_its_unit_rests_on() {
        Map<String, Boolean> confirmed = Map.of(
                "mi300x bf16",
                true,
                "mi200 bf16",
                false,
                "b200 fp8-e4m3",
                true,
                "b200-native fp8-e4m3",
                false,
                "b200-native bf16",
                true,
                "h100 fp32",
                false);
        confirmed.forEach((name, expected) -> assertEquals(
                expected,
                Emulation.of(name.split(" ", -1)[0], DeclaredMode.parse(name.split(" ", -1)[1]))
                        .isConfirmed(),
                name));
        assertThat(
                Checks.check(Backends.gemm("emulated-mi200", BF16), BF16, Checks.normal(4, 4, 8))
                        .provenance()
                        .details(),
                containsString("published model only"));
    }

    /** A product of 1, and one of 2^-28 in another block of scales, and then -1: 35 bits keep the small one and 25 do not. */
    @ParameterizedTest
    @CsvSource({"e4m3,32,0", "e2m1,16,3.725290298461914E-9"})
    void blackwell_aligns_scaled_blocks_with_the_sum(String format, int block, double expected) {
        float[] codes = new float[3 * block];
        IntStream.range(0, 3).forEach(index -> codes[index * block] = index == 2 ? -1 : 1);
        codes[1] = format.equals("e4m3") ? 0x1p-9f : 0;
        float[] ones = new float[3 * block];
        IntStream.range(0, 3).forEach(index -> ones[index * block] = 1);
        Tensor a = Tensor.of(codes, 1, 3 * block).withScales(Tensor.of(new float[] {1, 0x1p-14f, 1}, 1, 3), 1, block);
        ones[2] = format.equals("e4m3") ? 0x1p-9f : 0;
        Tensor b = Tensor.of(ones, 3 * block, 1).withScales(Tensor.of(new float[] {1, 0x1p-14f, 1}, 3, 1), block, 1);
        assertEquals(
                expected,
                Emulation.of("b200-native", DeclaredMode.parse("fp8-e4m3"))
                        .multiply(a, b)
                        .toDoubles()[0]);
    }

    @ParameterizedTest
    @ValueSource(strings = {"emulated-mi300x", "emulated-mi200", "emulated-b200-native"})
    @Slow
    void the_suite_passes_on_the_cards_that_run_only_when_named(String backend) {
        List<Workload> workloads =
                Suite.seededWorkloads(List.of(Shape.of(12, 9, 131), Shape.of(4, 4, 4096)), List.of());
        List<Entry> entries = Steps.run(
                new Suite(Checks.session(), workloads, Commands.NONE, Optional.of("none"), false)
                        .steps(List.of(backend)),
                step -> {});
        assertThat(
                entries.stream()
                        .filter(entry -> entry.outcome().compareTo(Outcome.PASSED) > 0)
                        // Where deep sums cancel, the coarsest modes may rightly give zeros.
                        .filter(entry -> entry.failed()
                                || !(entry.name().equals("cancelling-4x4x4096")
                                        && entry.mode().matches("fp8.*|fp16-acc16")))
                        .toList(),
                empty());
        assertEquals(
                backend.endsWith("300x"),
                entries.stream()
                        .anyMatch(
                                entry -> entry.mode().equals("tf32+round=zero") && entry.outcome() == Outcome.PASSED));
    }

    @Test
    void the_mi300s_truncation_is_not_allowed_to_others() {
        Entry entry = Checks.check(
                Backends.gemm("emulated-mi300x", TF32), TF32, Workload.of(Values.POSITIVE, Shape.of(16, 16, 256)));
        assertTrue(entry.failed());
        assertEquals("tf32+round=zero", entry.fact(Fact.DECLARATION));
    }

    @Test
    void a_result_that_no_recipe_gives_has_a_nearest_one() {
        Lowering shape = Lowering.plain(20, 20, 640);
        List<Dense> inputs = shape.draw("normal", 0, false);
        float[] result = new Emulator(Card.A100, Recipe.parse("tf32+round=away"), 3)
                .product(inputs.get(0), inputs.get(1))
                .toFloats();
        assertThat(
                Explanation.of(shape, inputs, Dense.wrap(20, 20, result), Optional.empty())
                        .toString(),
                allOf(
                        startsWith("the same bits in all 400 elements: --gpu a100 --mode tf32+round=away --split-k 3"),
                        containsString("ada would give the same")));
        IntStream.range(0, 100).forEach(index -> result[4 * index + 1] = Math.nextUp(result[4 * index + 1]));
        assertThat(
                Explanation.of(shape, inputs, Dense.wrap(20, 20, result), Optional.empty())
                        .toString(),
                containsString(
                        "the nearest equals 300 of 400 elements (75.0%): --gpu a100 --mode tf32+round=away --split-k 3"));
    }
}
