package dev.gemmguard.interop;

import static dev.gemmguard.junit.GemmAssertions.assertComputes;
import static dev.gemmguard.junit.GemmAssertions.assertKeepsDigits;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.F32;
import static dev.gemmguard.testing.OnnxNode.tensor;
import static dev.gemmguard.testing.OnnxNode.vector;
import static java.math.MathContext.DECIMAL128;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ch.obermuhlner.math.big.BigDecimalMath;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import dev.gemmguard.testing.OnnxNode;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.apache.commons.math3.transform.DftNormalization;
import org.apache.commons.math3.transform.FastFourierTransformer;
import org.apache.commons.math3.transform.TransformType;
import org.apache.lucene.util.VectorUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import smile.math.MathEx;

/** Faults of released libraries. Each test confirms one with plain assertions, and then has GemmGuard find it. */
class RealFaultsInteropTest {
    private static final int POINTS = 4096;

    /** Exact sums are slow, so only one bin in so many gets one. */
    private static final int BIN_STEP = 31;

    @TempDir
    Path folder;

    @Test
    void smile_s_variance_loses_every_digit_of_offset_values() {
        double[] x = {1e9 + 1, 1e9 + 2, 1e9 + 3};
        assertEquals(0, MathEx.var(x));
        assertThrows(AssertionError.class, () -> assertKeepsDigits(1, () -> MathEx.var(x)));

        double[] nearZero = {1, 2, 3};
        assertEquals(1, MathEx.var(nearZero));
        assertKeepsDigits(12, () -> MathEx.var(nearZero));
    }

    @Test
    void commons_math_s_fft_errs_over_50_times_as_much_as_a_textbook_one() {
        double[] x =
                DoubleStream.generate(new Random(1)::nextGaussian).limit(POINTS).toArray();
        BigDecimal[] exact = exactRealParts(x);
        assertTrue(error(commonsFft(x), exact) > 50 * error(textbookFft(x), exact));
        assertThrows(AssertionError.class, () -> assertComputes(() -> commonsFft(x), () -> textbookFft(x)));

        assertEquals(3.2e-14, error(commonsFft(x), exact), 0.1e-14);
        assertEquals(4.6e-16, error(textbookFft(x), exact), 1e-16);
    }

    /** The real parts, and then the imaginary ones. */
    private static double[][] commonsFft(double[] x) {
        double[][] parts = {x.clone(), new double[x.length]};
        FastFourierTransformer.transformInPlace(parts, DftNormalization.STANDARD, TransformType.FORWARD);
        return parts;
    }

    /** Radix 2, with each twiddle factor taken from its angle. */
    private static double[][] textbookFft(double[] x) {
        if (x.length == 1) {
            return new double[][] {x, {0}};
        }
        int half = x.length / 2;
        double[][] even = textbookFft(everyOther(x, 0));
        double[][] odd = textbookFft(everyOther(x, 1));
        double[][] parts = new double[2][x.length];
        for (int bin = 0; bin < half; bin++) {
            double cos = Math.cos(Math.PI * bin / half);
            double sin = Math.sin(Math.PI * bin / half);
            double real = cos * odd[0][bin] + sin * odd[1][bin];
            double imaginary = cos * odd[1][bin] - sin * odd[0][bin];
            parts[0][bin] = even[0][bin] + real;
            parts[1][bin] = even[1][bin] + imaginary;
            parts[0][bin + half] = even[0][bin] - real;
            parts[1][bin + half] = even[1][bin] - imaginary;
        }
        return parts;
    }

    private static double[] everyOther(double[] x, int first) {
        double[] picked = new double[x.length / 2];
        Arrays.setAll(picked, at -> x[first + 2 * at]);
        return picked;
    }

    /** The defining sums, with cosines by Chebyshev's recurrence, which keeps over 25 of its 34 digits. */
    private static BigDecimal[] exactRealParts(double[] x) {
        BigDecimal[] cosines = new BigDecimal[POINTS];
        cosines[0] = BigDecimal.ONE;
        cosines[1] =
                BigDecimalMath.cos(BigDecimalMath.pi(DECIMAL128).divide(BigDecimal.valueOf(POINTS / 2)), DECIMAL128);
        for (int at = 2; at < POINTS; at++) {
            cosines[at] = cosines[1].add(cosines[1]).multiply(cosines[at - 1]).subtract(cosines[at - 2], DECIMAL128);
        }
        List<BigDecimal> values = Arrays.stream(x).mapToObj(BigDecimal::new).toList();
        return IntStream.iterate(0, bin -> bin < POINTS, bin -> bin + BIN_STEP)
                .mapToObj(bin -> IntStream.range(0, POINTS)
                        .mapToObj(at -> values.get(at).multiply(cosines[bin * at % POINTS]))
                        .reduce(BigDecimal.ZERO, BigDecimal::add))
                .toArray(BigDecimal[]::new);
    }

    /** The RMS error of the real parts, relative to their own RMS. */
    private static double error(double[][] spectrum, BigDecimal[] exact) {
        double errors = 0;
        double values = 0;
        for (int at = 0; at < exact.length; at++) {
            errors += new BigDecimal(spectrum[0][at * BIN_STEP])
                    .subtract(exact[at])
                    .pow(2)
                    .doubleValue();
            values += exact[at].pow(2).doubleValue();
        }
        return Math.sqrt(errors / values);
    }

    @Test
    void lucene_leaves_a_nearly_unit_vector_as_it_is() {
        float[] x = {0.999996f};
        assertArrayEquals(x, VectorUtil.l2normalize(x.clone()));
        assertThrows(
                AssertionError.class,
                () -> assertComputes(
                        () -> VectorUtil.l2normalize(x.clone())[0], () -> x[0] / (float) Math.sqrt(x[0] * x[0])));
    }

    @Test
    void onnx_runtime_s_layer_norm_loses_the_variance_of_offset_values() {
        OnnxNode norm = new OnnxNode("LayerNormalization", 17)
                .input(vector(F32, 9999, 10001))
                .input(vector(F32, 1, 1));
        assertArrayEquals(new double[] {-316.2, 316.2}, runtimeValues(norm), 0.1);
        double right = 1 / Math.sqrt(1 + 1e-5);
        assertOnlyTheRightValuesPass(norm, -right, right);
    }

    @Test
    void onnx_runtime_s_causal_attention_sees_later_tokens_under_a_soft_cap() {
        OnnxNode attention = OnnxNode.evenAttention(2, 1, 3).with("is_causal", 1);
        assertArrayEquals(new double[] {1, 2}, runtimeValues(attention));

        attention.with("softcap", 2.0);
        assertArrayEquals(new double[] {1.24, 2}, runtimeValues(attention), 0.01);
        assertOnlyTheRightValuesPass(attention, 1, 2);
    }

    @Test
    void onnx_runtime_s_causal_attention_has_no_mask_for_a_single_query() {
        OnnxNode attention = OnnxNode.evenAttention(1, 1, 3).with("is_causal", 1);
        assertArrayEquals(new double[] {2}, runtimeValues(attention));
        assertOnlyTheRightValuesPass(attention, 1);
    }

    @Test
    void onnx_runtime_s_average_pool_counts_padding_that_is_not_there() {
        assertArrayEquals(new double[] {1.5, 3}, runtimeValues(meansOfPairs(19)));
        assertArrayEquals(new double[] {1.5, 1.5}, runtimeValues(meansOfPairs(18)));
        assertOnlyTheRightValuesPass(meansOfPairs(18), 1.5, 3);
    }

    private static OnnxNode meansOfPairs(int opset) {
        return new OnnxNode("AveragePool", opset)
                .input(tensor(F32, List.of(1, 1, 3), 1, 2, 3))
                .with("kernel_shape", List.of(2))
                .with("strides", List.of(2))
                .with("ceil_mode", 1)
                .with("count_include_pad", 1);
    }

    private static List<Stored> runtimeOutputs(OnnxNode node) {
        return OperatorsInteropTest.run(node).orElseThrow();
    }

    private static double[] runtimeValues(OnnxNode node) {
        return runtimeOutputs(node).get(0).values().toDoubles();
    }

    private void assertOnlyTheRightValuesPass(OnnxNode node, double... right) {
        assertEquals(
                Outcome.PASSED, node.judge(folder, List.of(vector(F32, right))).outcome());
        assertTrue(node.judge(folder, runtimeOutputs(node)).failed());
    }
}
