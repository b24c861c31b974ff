package dev.gemmguard.interop;

import static dev.gemmguard.junit.GemmAssertions.assertDecodes;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.gemmguard.Status;
import dev.gemmguard.junit.GemmCase;
import dev.gemmguard.junit.GemmMatchers;
import dev.gemmguard.junit.GemmTest;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.testing.Checks;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** Jlama as a whole engine, and the real faults of its kernels. Each fault is first confirmed without GemmGuard. */
@EnabledIf(
        value = "canRun",
        disabledReason = "Jlama needs Java 21, --add-modules=jdk.incubator.vector, and AVX2 or NEON")
class JlamaInteropTest {
    private static final int[] TOKENS =
            new Random(1).ints(24, 0, RandomLlama.VOCABULARY).toArray();
    private static final String UNSCALED = "null";
    private static final int WIDTH = 128;

    /** With AVX-512, Jlama keeps float32 activations unless the width is a multiple of this. */
    private static final int Q8_WIDTH = 512;

    private static final int BLOCK = 32;
    private static final String HALF_ADDED = "computed as (int) (x + 0.5)";

    static boolean canRun() {
        return Runtime.version().feature() >= 21
                && ModuleLayer.boot().findModule("jdk.incubator.vector").isPresent()
                && !Jlama.vectorType().equals("NONE");
    }

    @BeforeAll
    static void useOneThread() {
        Jlama.useThreads(1);
    }

    private static void assumeAvx() {
        assumeTrue(Jlama.vectorType().startsWith("AVX"), "these kernels need AVX2");
    }

    private static String failureOf(Executable check) {
        return assertThrows(AssertionError.class, check).getMessage();
    }

    @Test
    void decodes_in_float32(@TempDir Path temporary) throws IOException {
        Path checkpoint = RandomLlama.write(temporary.resolve("llama"), WIDTH, UNSCALED);
        assertDecodes(checkpoint, TOKENS, new Jlama.Llama(checkpoint, "F32")::logits);
    }

    @Test
    void decodes_with_4_bit_weights_and_float32_activations(@TempDir Path temporary) throws IOException {
        assumeAvx();
        Path checkpoint = RandomLlama.write(temporary.resolve("llama"), Q8_WIDTH, UNSCALED);
        assertDecodes(checkpoint, TOKENS, new Jlama.Llama(Jlama.inQ4(checkpoint), "F32")::logits);
    }

    /** The fault is the one that the quantiser's own test confirms. */
    @Test
    void its_q8_activations_are_found_miscast_from_the_logits(@TempDir Path temporary) throws IOException {
        assumeAvx();
        Path checkpoint = RandomLlama.write(temporary.resolve("llama"), Q8_WIDTH, UNSCALED);
        Jlama.Llama engine = new Jlama.Llama(Jlama.inQ4(checkpoint), "I8");
        assertThat(
                failureOf(() -> assertDecodes(DeclaredMode.parse("fp32+a=q8_0"), checkpoint, TOKENS, engine::logits)),
                containsString(HALF_ADDED));
    }

    @Test
    void it_ignores_the_rotary_scaling_of_llama_3(@TempDir Path temporary) throws Exception {
        Path unscaled = RandomLlama.write(temporary.resolve("unscaled"), WIDTH, UNSCALED);
        Path scaled = RandomLlama.write(temporary.resolve("scaled"), WIDTH, """
                {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4,
                 "original_max_position_embeddings": 8192}""");
        assertArrayEquals(Jlama.rotaryTable(unscaled), Jlama.rotaryTable(scaled));
        // This is the sine of the slowest of 8 pairs at position 1. The scaling should divide its angle by 8.
        assertEquals(Math.sin(Math.pow(10_000, -7.0 / 8)), Jlama.rotaryTable(scaled)[8 + 7][1], 1e-9);

        assertThat(
                failureOf(() -> assertDecodes(scaled, TOKENS, new Jlama.Llama(scaled, "F32")::logits)),
                containsString("It looks like a rotary embedding without its scaling"));
    }

    @Test
    void its_layer_norm_loses_the_variance_of_offset_values(@TempDir Path temporary) throws IOException {
        Jlama.Llama engine = new Jlama.Llama(RandomLlama.write(temporary.resolve("llama"), WIDTH, UNSCALED), "F32");
        // The mean is 1000 and the variance 1, so the first result should be -1.
        float[] row = filled(WIDTH, 1001);
        Arrays.fill(row, 0, WIDTH / 2, 999);
        assertEquals(-2.83, engine.layerNorm(row, filled(WIDTH, 1), filled(WIDTH, 0))[0], 0.01);

        LayerKernel kernel = LayerKernel.ofFloats((inputs, y) ->
                System.arraycopy(engine.layerNorm(inputs.get(0), inputs.get(1), inputs.get(2)), 0, y, 0, y.length));
        Layer norm = Layer.parse("layer-norm:8x" + WIDTH);
        assertEquals(
                Status.PASSED,
                Checks.run(norm.seeded("normal", 1), "fp32", kernel).get(0).status());
        assertThat(
                Checks.run(norm.seeded("offset", 1), "fp32", kernel).get(0).toString(),
                containsString("It looks like a one-pass variance"));
    }

    @GemmTest(declared = "fp32+a=q8_0", values = Values.NORMAL, shapes = "16x16x256")
    void its_q8_quantiser_makes_negative_codes_one_too_high(GemmCase test) {
        assumeAvx();
        float[] block = Arrays.copyOf(new float[] {-127, -1, -5}, BLOCK);
        assertArrayEquals(new float[] {-126, 0, -4}, Arrays.copyOf(Jlama.throughQ8(block, 1), 3));

        CaseResult result = test.run((a, b, c, m, n, k) -> multiply(Jlama.throughQ8(a, m), b, c, n, k));
        assertThat(failureOf(result::assertPassed), containsString(HALF_ADDED));
    }

    private static void multiply(float[] a, float[] b, float[] c, int n, int k) {
        for (int at = 0; at < c.length; at++) {
            float sum = 0;
            for (int term = 0; term < k; term++) {
                sum += a[at / n * k + term] * b[term * n + at % n];
            }
            c[at] = sum;
        }
    }

    /** Its tiles are 3 by 4. */
    @GemmTest(
            modes = PrecisionMode.FP32,
            values = Values.NORMAL,
            shapes = {"6x8x64", "4x8x64", "6x5x64"})
    void its_product_is_right_while_at_most_one_side_has_a_remainder(GemmCase test) {
        assertThat(test.run(JlamaInteropTest::batchDotProduct), GemmMatchers.withinBudget());
    }

    @GemmTest(modes = PrecisionMode.FP32, values = Values.NORMAL, shapes = "4x5x64")
    void its_product_leaves_out_the_corner_where_both_sides_have_a_remainder(GemmCase test) {
        float[] expected = filled(4 * 5, 64);
        expected[3 * 5 + 4] = 0;
        assertArrayEquals(expected, Jlama.batchDotProduct(filled(4 * 64, 1), filled(5 * 64, 1), 4, 5));

        CaseResult result = test.run(JlamaInteropTest::batchDotProduct);
        assertThat(failureOf(result::assertPassed), containsString("1 of 20 elements is bad, in row 3 and column 4"));
    }

    private static float[] filled(int count, float value) {
        float[] values = new float[count];
        Arrays.fill(values, value);
        return values;
    }

    private static void batchDotProduct(float[] a, float[] b, float[] c, int m, int n, int k) {
        float[] transposed = new float[b.length];
        for (int at = 0; at < b.length; at++) {
            transposed[at % n * k + at / n] = b[at];
        }
        System.arraycopy(Jlama.batchDotProduct(a, transposed, m, n), 0, c, 0, c.length);
    }
}
