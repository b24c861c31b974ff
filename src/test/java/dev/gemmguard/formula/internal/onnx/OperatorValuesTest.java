package dev.gemmguard.formula.internal.onnx;

import static dev.gemmguard.tensor.internal.io.stored.ElementType.BOOL;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.F16;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.F32;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.F64;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.F8_E4M3;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.I16;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.I32;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.I64;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.I8;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.U8;
import static dev.gemmguard.testing.OnnxNode.tensor;
import static dev.gemmguard.testing.OnnxNode.vector;
import static java.lang.Double.NaN;
import static java.lang.Double.POSITIVE_INFINITY;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.OnnxNode;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Corners of ONNX's operators, each with the right values and with those of a plausible misreading. */
class OperatorValuesTest {
    private static final int OPSET = 23;

    @TempDir
    Path folder;

    private static OnnxNode node(String operator, Stored... inputs) {
        OnnxNode node = new OnnxNode(operator, OPSET);
        List.of(inputs).forEach(node::input);
        return node;
    }

    private static Stored scalar(ElementType type, double value) {
        return tensor(type, List.of(), value);
    }

    private static void assertPassed(Entry entry) {
        assertEquals(Outcome.PASSED, entry.outcome(), entry::toString);
    }

    private static void assertFailed(Entry entry) {
        assertTrue(entry.failed(), entry::toString);
    }

    private Entry judge(OnnxNode node, Stored result) {
        return node.judge(folder, List.of("y0"), List.of(result));
    }

    private void assertGives(OnnxNode node, Stored right, Stored wrong) {
        assertPassed(judge(node, right));
        assertFailed(judge(node, wrong));
    }

    private String refusal(OnnxNode node) {
        return Checks.error(() -> judge(node, vector(F32, 1)));
    }

    @Test
    void integers_wrap() {
        assertGives(
                node("Add", vector(I8, 127, -128), vector(I8, 1, -1)), vector(I8, -128, 127), vector(I8, 127, -128));
        assertGives(node("Sub", vector(U8, 1), vector(U8, 2)), vector(U8, 255), vector(U8, 0));
        assertGives(node("Cast", vector(I32, 300, -1)).with("to", U8), vector(U8, 44, 255), vector(U8, 255, 0));
        assertGives(
                node("MatMul", vector(I32, 1 << 30, 1), vector(I32, 4, 5)),
                vector(I32, 5),
                vector(I32, Integer.MAX_VALUE));
    }

    @Test
    void a_product_of_32_bit_integers_keeps_its_lowest_bits() {
        int a = 2_000_000_011;
        int b = -1_999_999_973;
        assertGives(node("Mul", vector(I32, a), vector(I32, b)), vector(I32, a * b), vector(I32, a * b + 1));
    }

    @Test
    void integers_that_float64_cannot_hold_are_refused() {
        assertThat(refusal(node("Mul", vector(I64, 0x1p32), vector(I64, 0x1p32))), containsString("2^53 or more"));
        assertThat(refusal(node("Mod", vector(I64, 0x1p60), vector(I64, 7))), containsString("2^53 or more"));
        assertThat(refusal(node("Cast", vector(I64, 0x1p60)).with("to", I32)), containsString("2^53 or more"));
    }

    @Test
    void reductions_of_integers_cut_the_fraction_off() {
        assertGives(node("ReduceMean", vector(I32, -1, -2, -2)), vector(I32, -1), vector(I32, -2));
        assertGives(node("ReduceL2", vector(I32, 2, 2)), vector(I32, 2), vector(I32, 3));
    }

    @Test
    void a_remainder_is_exact() {
        assertGives(node("Mod", vector(F64, 0x1p60), vector(F64, 7)).with("fmod", 1), vector(F64, 1), vector(F64, 0));
        assertGives(
                node("Mod", vector(F64, 1), vector(F64, 0.1)).with("fmod", 1),
                vector(F64, 0.09999999999999995),
                vector(F64, 0));
        assertGives(
                node("Mod", vector(F32, -3), vector(F32, POSITIVE_INFINITY)).with("fmod", 1),
                vector(F32, -3),
                vector(F32, NaN));
        assertGives(node("Mod", vector(I32, -7, 7), vector(I32, 3, -3)), vector(I32, 2, -2), vector(I32, -1, 1));
    }

    @Test
    void a_beta_of_zero_does_not_read_c() {
        Stored two = tensor(F32, List.of(1, 1), 2);
        assertGives(node("Gemm", two, two, scalar(F32, NaN)).with("beta", 0.0), vector(F32, 4), vector(F32, NaN));
    }

    @Test
    void aligned_corners_meet_at_a_fractional_size() {
        assertGives(
                node("Resize", vector(F32, 1, 2, 3, 4))
                        .skip()
                        .input(vector(F32, 0.6))
                        .with("mode", "linear")
                        .with("coordinate_transformation_mode", "align_corners"),
                vector(F32, 1, 4),
                vector(F32, 1, 1 + 3 / 1.4));
    }

    private static OnnxNode nearest(double scale, String rule) {
        return node("Resize", vector(F32, 10, 11, 12, 13, 14, 15))
                .skip()
                .input(vector(F32, scale))
                .with("nearest_mode", rule);
    }

    @Test
    void a_neighbour_is_open_only_where_it_depends_on_the_precision() {
        // The second coordinate is 2 in decimals, and just below that with a scale of float32.
        assertGives(nearest(0.6, "floor"), vector(F32, 10, 11, 13), vector(F32, 10, 13, 13));
        assertGives(nearest(0.6, "floor"), vector(F32, 10, 12, 13), vector(F32, 10, 12, 14));
        assertGives(nearest(0.5, "round_prefer_floor"), vector(F32, 10, 12, 14), vector(F32, 11, 13, 15));
    }

    @Test
    void a_mask_with_a_last_size_of_one_broadcasts() {
        assertGives(
                OnnxNode.evenAttention(2, 1, 3).input(tensor(BOOL, List.of(2, 1), 1, 1)),
                vector(F32, 2, 2),
                vector(F32, 1, 1));
    }

    @Test
    void a_softmax_may_round_to_its_declared_precision() {
        Stored inHalves = vector(F32, FloatFormat.FP16.round(1.0 / 3) * 6);
        assertFailed(judge(OnnxNode.evenAttention(1, 6, 0, 0), inHalves));
        assertGives(OnnxNode.evenAttention(1, 6, 0, 0).with("softmax_precision", F16), inHalves, vector(F32, 2.05));
    }

    @Test
    void without_saturation_a_float8_overflows() {
        Stored x = vector(F32, 1000, 1, 2, 3);
        Stored saturated = vector(F32, 448, 1, 2, 3);
        Stored overflowed = vector(F32, NaN, 1, 2, 3);
        for (OnnxNode node : List.of(
                node("Cast", x).with("to", F8_E4M3), node("QuantizeLinear", x, scalar(F32, 1), scalar(F8_E4M3, 0)))) {
            assertGives(node.widened(), saturated, overflowed);
            assertGives(node.with("saturate", 0), overflowed, saturated);
        }
    }

    @Test
    void a_code_that_the_declared_precision_flips_is_no_failure() {
        // Float16 rounds the first value to 100.5, which goes to the even code.
        double[] x = DoubleStream.concat(
                        DoubleStream.of(100.51), IntStream.range(0, 63).asDoubleStream())
                .toArray();
        double[] codes = x.clone();
        codes[0] = 100;
        OnnxNode node = node("QuantizeLinear", vector(F32, x), scalar(F32, 1), scalar(I16, 0));
        assertFailed(judge(node, vector(I16, codes)));
        assertEquals(
                Outcome.PASSED,
                judge(node.with("precision", F16), vector(I16, codes)).outcome());
        codes[7]++;
        assertFailed(judge(node.with("precision", F16), vector(I16, codes)));
    }

    @Test
    void the_update_rule_decides_which_inputs_count() {
        Stored ones = tensor(F32, List.of(1, 2, 1), 1, 1);
        OnnxNode node = node("LinearAttention", ones, ones, tensor(F32, List.of(1, 2, 1), 2, 4))
                .skip()
                .input(tensor(F32, List.of(1, 2, 1), Math.log(0.5), Math.log(0.5)))
                .input(tensor(F32, List.of(1, 2, 1), 0.5, 0.5))
                .with("q_num_heads", 1)
                .with("kv_num_heads", 1);
        assertGives(node, vector(F32, 1, 2.25), vector(F32, 2, 6));
        assertGives(node.with("update_rule", "linear"), vector(F32, 2, 6), vector(F32, 1, 2.25));
        assertGives(node.with("update_rule", "gated"), vector(F32, 2, 5), vector(F32, 1, 2.25));
        assertGives(node.with("update_rule", "delta"), vector(F32, 1, 2.5), vector(F32, 1, 2.25));
    }

    @Test
    void a_norm_of_float64_is_held_to_its_stash_type() {
        Random random = new Random(1);
        double[] x = DoubleStream.generate(random::nextGaussian).limit(64).toArray();
        float squares = 0;
        for (double value : x) {
            squares += (float) value * (float) value;
        }
        float root = (float) Math.sqrt(squares / x.length + 1e-5f);
        Stored inFloats = vector(
                F64, DoubleStream.of(x).map(value -> (float) value / root).toArray());
        OnnxNode node = node("RMSNormalization", vector(F64, x), vector(F64, 1));
        assertPassed(judge(node, inFloats));
        assertFailed(judge(node.with("stash_type", F64), inFloats));
        assertThat(refusal(node.with("stash_type", F16)), containsString("a stash_type of 16 bits is not covered"));
    }

    @Test
    void a_default_is_a_float32_like_any_attribute() {
        assertGives(node("LeakyRelu", vector(F64, -1)), vector(F64, -0.01f), vector(F64, -0.01));
    }

    @Test
    void what_a_negative_pad_cuts_off_does_not_wrap_around() {
        assertGives(
                node("Pad", vector(F32, 1, 2, 3), vector(I64, -1, 1)).with("mode", "wrap"),
                vector(F32, 2, 3, 2),
                vector(F32, 2, 3, 1));
    }

    @Test
    void what_engines_disagree_on_is_refused() {
        OnnxNode pool = node("MaxPool", tensor(F32, List.of(1, 1, 6), 1, 2, 3, 4, 5, 6))
                .with("kernel_shape", List.of(1))
                .with("auto_pad", "SAME_UPPER");
        assertGives(pool.with("strides", List.of(2)), vector(F32, 1, 3, 5), vector(F32, 2, 4, 6));
        assertThat(refusal(pool.with("strides", List.of(3))), containsString("SAME padding below zero"));
        assertThat(
                refusal(nearest(0.75, "round_prefer_ceil")
                        .with("coordinate_transformation_mode", "half_pixel_symmetric")),
                containsString("a tie between neighbours"));
    }

    @Test
    void an_unknown_attribute_or_word_is_refused() {
        assertThat(
                refusal(node("Relu", vector(F32, 1)).with("slope", 0.5)),
                containsString("the attribute 'slope' is not covered"));
        assertThat(
                refusal(node("Gelu", vector(F32, 1)).with("approximate", "sigmoid")),
                containsString("the approximate 'sigmoid' is not covered"));
    }

    private static OnnxNode topThree(int sorted) {
        return node("TopK", vector(F32, 5, 9, 1, 7, 5), vector(I64, 3))
                .with("sorted", sorted)
                .outputs(2);
    }

    @Test
    void an_unsorted_top_k_may_come_in_any_order() {
        assertPassed(topThree(0).judge(folder, List.of(vector(F32, 7, 5, 9), vector(I64, 3, 0, 1))));
        assertPassed(topThree(0).judge(folder, List.of(vector(F32, 5, 9, 7), vector(I64, 4, 1, 3))));
        assertPassed(topThree(0).judge(folder, List.of("y1"), List.of(vector(I64, 4, 3, 1))));
        assertGives(topThree(0), vector(F32, 5, 9, 7), vector(F32, 9, 9, 7));
        assertGives(topThree(1), vector(F32, 9, 7, 5), vector(F32, 5, 9, 7));
    }

    @Test
    void an_unsorted_top_k_must_still_hold_the_largest_and_pair_them_with_their_places() {
        assertFailed(topThree(0).judge(folder, List.of(vector(F32, 9, 1, 7), vector(I64, 1, 2, 3))));
        assertFailed(topThree(0).judge(folder, List.of(vector(F32, 9, 5, 5), vector(I64, 1, 0, 4))));
        assertFailed(topThree(0).judge(folder, List.of(vector(F32, 9, 9, 7), vector(I64, 1, 1, 3))));
        assertFailed(topThree(0).judge(folder, List.of(vector(F32, 9, 7, 5), vector(I64, 3, 0, 1))));
    }
}
