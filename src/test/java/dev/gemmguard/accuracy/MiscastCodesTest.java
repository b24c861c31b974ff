package dev.gemmguard.accuracy;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.not;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A Q8 quantiser that does not round to nearest is named for that, and for nothing else. */
class MiscastCodesTest {
    private static final int BLOCK = 32;

    /** It adds so much to each scaled value of A, and casts the sum. */
    private static Gemm casting(double added) {
        return Kernels.floats((a, b, row, column) -> {
            double sum = 0;
            for (int from = 0; from < a.length; from += BLOCK) {
                double scale = Arrays.stream(a, from, from + BLOCK)
                                .map(Math::abs)
                                .max()
                                .orElseThrow()
                        / 127;
                for (int at = from; at < from + BLOCK; at++) {
                    int code = (int) ((float) (a[at] / scale) + added);
                    sum += code * scale * b[at];
                }
            }
            return sum;
        });
    }

    private static Dense draw(int rows, int columns, Random random, ToDoubleFunction<Random> value) {
        double[] values = IntStream.range(0, rows * columns)
                .mapToDouble(at -> value.applyAsDouble(random))
                .toArray();
        return Dense.generate(rows, columns, false, (row, column) -> values[row * columns + column]);
    }

    private static Workload workload(
            int m, int n, int k, long seed, ToDoubleFunction<Random> ofA, ToDoubleFunction<Random> ofB) {
        Random random = new Random(seed);
        return Checks.workload("case", draw(m, k, random, ofA), draw(k, n, random, ofB));
    }

    private static String failure(Gemm kernel, String mode, Workload workload) {
        Entry entry = Checks.check(kernel, mode, workload);
        assertTrue(entry.failed(), entry::toString);
        return String.join("\n", entry.diagnosis());
    }

    @ParameterizedTest
    @ValueSource(strings = {"fp32", "fp32+a=q8_0"})
    void adding_a_half_is_named_and_is_no_bias_or_scale(String mode) {
        assertThat(
                failure(casting(0.5), mode, workload(32, 32, 256, 1, Random::nextGaussian, Random::nextDouble)),
                allOf(containsString("codes of A computed as (int) (x + 0.5)"), not(containsString("bias"))));
        assertThat(
                failure(casting(0.5), mode, workload(16, 16, 64, 2, each -> -each.nextDouble(), Random::nextDouble)),
                containsString("codes of A computed as (int) (x + 0.5)"));
    }

    @Test
    void codes_of_an_unknown_format_that_are_rounded_down_are_no_bias() {
        Gemm flooring = Kernels.withInputs(Kernels.fp32(), value -> Math.floor(value * 37) / 37, value -> value);
        assertThat(
                failure(flooring, "fp32", workload(32, 32, 256, 3, Random::nextGaussian, Random::nextDouble)),
                allOf(containsString("off by about a constant"), not(containsString("It looks like"))));
    }

    @Test
    void truncated_codes_put_no_blame_on_the_other_operand() {
        List<Entry> failures = IntStream.range(0, 60)
                .mapToObj(seed -> Checks.check(
                        casting(0),
                        "fp32+a=q8_0",
                        workload(16, 2, BLOCK, seed, each -> -each.nextDouble(), each -> -each.nextDouble())))
                .filter(Entry::failed)
                .toList();
        assertThat(
                failures.toString(),
                allOf(containsString("ran fp32+a=q8_0+round=zero"), not(containsString("b=tf32"))));
    }
}
