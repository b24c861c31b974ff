package dev.gemmguard.code;

import static dev.gemmguard.code.Samples.floats;
import static dev.gemmguard.code.Samples.kahan;
import static dev.gemmguard.code.Samples.normal;
import static dev.gemmguard.code.Samples.onePass;
import static dev.gemmguard.code.Samples.pairwise;
import static dev.gemmguard.code.Samples.sum;
import static dev.gemmguard.code.Samples.sumInFloats;
import static dev.gemmguard.code.Samples.timesVector;
import static dev.gemmguard.code.Samples.twoPasses;
import static dev.gemmguard.code.Samples.welford;
import static dev.gemmguard.junit.GemmAssertions.assertComputes;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.gemmguard.Status;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.testing.OwnRun;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;
import org.ejml.data.DMatrixRMaj;
import org.ejml.dense.row.CommonOps_DDRM;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What passes against plain code, and what fails. */
@ExtendWith(OwnRun.class)
class ComputesTest {

    private final double[] x = normal(500, 1, 1);
    private final double[] far = normal(500, 2, 1e6);
    private final double[][] matrix =
            IntStream.range(0, 40).mapToObj(row -> normal(500, 10 + row, 0)).toArray(double[][]::new);

    private record Peak(double height, int place, boolean isPositive, String name) {}

    private static CaseResult judge(Calculation kernel, Calculation plain) {
        return GemmGuard.configured().computes("kernel", kernel, plain);
    }

    private static void passes(Calculation kernel, Calculation plain) {
        CaseResult result = judge(kernel, plain);
        assertEquals(Status.PASSED, result.status(), result::toString);
    }

    private static String failure(Calculation kernel, Calculation plain) {
        CaseResult result = judge(kernel, plain);
        assertEquals(Status.FAILED, result.status(), result::toString);
        return result.toString();
    }

    @Test
    void any_order_of_a_sum_passes_against_any_careful_one() {
        for (int seed = 0; seed < 12; seed++) {
            double[] terms = normal(2000, seed, seed % 3);
            passes(() -> pairwise(terms, 0, terms.length), () -> sum(terms));
            passes(() -> sum(terms), () -> kahan(terms));
            passes(() -> sum(terms), () -> Arrays.stream(terms).sum());
            passes(() -> kahan(terms), () -> Arrays.stream(terms).reduce(0, Double::sum));
            passes(
                    () -> sum(terms),
                    () -> Arrays.stream(terms).mapToObj(BigDecimal::new).reduce(BigDecimal.ZERO, BigDecimal::add));
        }
    }

    @Test
    void the_errors_of_equal_terms_may_pile_up() {
        double[] tenths = new double[20_000];
        Arrays.fill(tenths, 0.1);
        passes(() -> sum(tenths), () -> Arrays.stream(tenths).sum());
        passes(
                () -> sum(tenths),
                () -> Arrays.stream(tenths).mapToObj(BigDecimal::new).reduce(BigDecimal.ZERO, BigDecimal::add));
        passes(() -> kahan(tenths), () -> sum(tenths));
        failure(() -> (double) sumInFloats(tenths), () -> kahan(tenths));
    }

    @Test
    void a_function_of_each_element_keeps_its_relative_accuracy_and_a_lone_number_is_an_input_too() {
        double[] centred = normal(500, 3, 0);
        failure(
                () -> Arrays.stream(centred).map(value -> Math.exp(value) - 1).toArray(),
                () -> Arrays.stream(centred).map(Math::expm1).toArray());
        double base = 1 + centred[0] / 1000;
        passes(() -> Math.pow(base * base, 500), () -> Math.pow(base, 1000));
    }

    @Test
    void code_that_only_counts_allows_the_roundings_of_a_loop() {
        Calculation counting = () -> Arrays.stream(x).filter(value -> value > 0).count() / 500.0;
        passes(
                () -> sum(
                        Arrays.stream(x).map(value -> value > 0 ? 1 / 500.0 : 0).toArray()),
                counting);
        failure(() -> Arrays.stream(x).filter(value -> value > 0).count() / 500.000000001, counting);
    }

    @Test
    void a_float_kernel_may_underflow_where_double_code_does_not() {
        float[] tiny = floats(normal(50, 1, 3));
        Calculation plain = () -> IntStream.range(0, 50)
                .mapToDouble(at -> tiny[at] * 0x1p-140 / 3 * 0x1p100)
                .toArray();
        passes(
                () -> floats(IntStream.range(0, 50)
                        .mapToDouble(at -> tiny[at] * 0x1p-140f / 3 * 0x1p100f)
                        .toArray()),
                plain);
        failure(
                () -> floats(IntStream.range(0, 50)
                        .mapToDouble(at -> tiny[at] * 0x1p-140f / 4 * 0x1p100f)
                        .toArray()),
                plain);
    }

    @Test
    void a_residue_where_the_plain_code_has_lost_everything_or_rounds_nothing_is_undecided() {
        double[] tenths = new double[100];
        Arrays.fill(tenths, 0.1);
        assertEquals(
                Status.SKIPPED,
                judge(() -> twoPasses(tenths), () -> welford(tenths)).status());
        failure(() -> 1e-12, () -> welford(tenths));
        double angle = tenths[0] * 1e-8;
        assertEquals(
                Status.SKIPPED,
                judge(() -> angle * angle / 2, () -> 1 - Math.cos(angle)).status());
        assertThat(failure(() -> x[0] * (1 + 1e-13), () -> x[0]), containsString("It rounds nothing at all"));
    }

    @Test
    void a_kernel_does_not_inherit_the_answer_from_a_buffer_that_its_library_keeps() {
        failure(() -> Library.squares(x, 492), () -> Library.squares(x, 500));
    }

    private static final class Library {
        private static final double[] BUFFER = new double[500];

        static double[] squares(double[] x, int count) {
            IntStream.range(0, count).forEach(at -> BUFFER[at] = x[at] * x[at]);
            return BUFFER;
        }
    }

    @Test
    void the_type_of_the_result_is_the_precision_unless_another_is_declared() {
        passes(() -> sumInFloats(x), () -> sum(x));
        assertThat(failure(() -> (double) sumInFloats(x), () -> sum(x)), containsString("fp64"));
        failure(() -> (double) sumInFloats(x), () -> kahan(x));
        failure(() -> sumInFloats(x) * 1.0002f, () -> sum(x));
        assertEquals(
                Status.PASSED,
                assertComputes(FP32, () -> (double) sumInFloats(x), () -> sum(x))
                        .status());
    }

    @Test
    void a_stable_method_passes_and_an_unstable_one_fails_with_its_lines() {
        passes(() -> welford(far), () -> twoPasses(far));
        assertThat(
                failure(() -> onePass(far), () -> twoPasses(far)),
                containsString(
                        "These lines make most of them:\n      at dev.gemmguard.code.Samples.sum(Samples.java:"));
        assertThat(
                failure(() -> twoPasses(far) * 500 / 499, () -> twoPasses(far)),
                containsString("Look for a wrong step"));
    }

    @Test
    void a_library_is_rewritten_with_the_plain_code() {
        DMatrixRMaj captured = new DMatrixRMaj(matrix);
        Calculation library = () -> CommonOps_DDRM.mult(captured, DMatrixRMaj.wrap(x.length, 1, x), null).data;
        passes(() -> timesVector(matrix, x), library);
        failure(
                () -> Arrays.stream(timesVector(matrix, x))
                        .map(value -> value * (1 + 1e-13))
                        .toArray(),
                library);
    }

    @Test
    void garbage_in_any_one_element_fails() {
        List<DoubleUnaryOperator> faults = List.of(
                value -> 0,
                value -> -value,
                value -> Double.NaN,
                value -> Double.POSITIVE_INFINITY,
                value -> value + 1e-11);
        double[] right = timesVector(matrix, x);
        for (int at = 0; at < right.length; at++) {
            double[] wrong = right.clone();
            wrong[at] = faults.get(at % faults.size()).applyAsDouble(right[at]);
            failure(() -> wrong, () -> timesVector(matrix, x));
        }
        assertThat(failure(() -> Arrays.copyOf(right, 39), () -> timesVector(matrix, x)), containsString("39"));
        assertThat(failure(() -> right[40], () -> sum(x)), containsString("ArrayIndexOutOfBoundsException"));
    }

    @Test
    void each_part_of_a_record_is_judged() {
        Calculation plain = () -> List.of(new Peak(sum(x), 3, true, "a"));
        passes(() -> List.of(new Peak(kahan(x), 3, true, "a")), plain);
        assertThat(failure(() -> List.of(new Peak(sum(x) + 1e-9, 3, true, "a")), plain), containsString("height"));
        assertThat(failure(() -> List.of(new Peak(sum(x), 4, true, "a")), plain), containsString("place"));
        assertThat(failure(() -> List.of(new Peak(sum(x), 3, false, "a")), plain), containsString("isPositive"));
        assertThat(failure(() -> List.of(new Peak(sum(x), 3, true, "b")), plain), containsString("'b'"));
    }

    @Test
    void a_truth_value_that_rounding_decides_is_undecided() {
        double[] tenths = {0.1, 0.2, 0.3, 0.7, 0.9};
        double usual = sum(tenths);
        assertEquals(
                Status.SKIPPED,
                judge(() -> sum(tenths) < usual, () -> sum(tenths) >= usual).status());
    }

    @Test
    void what_is_written_is_a_result_and_the_tests_own_arrays_never_change() {
        double[] y = new double[x.length];
        assertComputes(
                () -> Arrays.setAll(y, at -> Math.exp(x[at])), () -> Arrays.setAll(y, at -> StrictMath.exp(x[at])));
        assertArrayEquals(new double[x.length], y);
        assertThrows(
                AssertionError.class,
                () -> assertComputes(
                        () -> Arrays.setAll(y, at -> at == 7 ? 0 : Math.exp(x[at])),
                        () -> Arrays.setAll(y, at -> Math.exp(x[at]))));
        assertThat(
                failure(
                        () -> {
                            Arrays.sort(x);
                            return sum(x);
                        },
                        () -> sum(x)),
                allOf(containsString("the kernel changed"), containsString("x")));
        assertArrayEquals(normal(500, 1, 1), x);
    }

    @Test
    void a_kernel_may_use_threads_and_assertions_may_run_side_by_side() {
        passes(() -> Arrays.stream(x).parallel().sum(), () -> sum(x));
        float[] narrow = floats(x);
        List<Double> alone =
                IntStream.range(0, 8).mapToObj(seed -> resolution(narrow, seed)).toList();
        assertEquals(
                alone,
                IntStream.range(0, 8)
                        .parallel()
                        .mapToObj(seed -> resolution(narrow, seed))
                        .toList());
    }

    private static double resolution(float[] logits, int start) {
        CaseResult result = judge(() -> floats(Samples.softmax(logits, start)), () -> Samples.softmax(logits, 0));
        result.assertPassed();
        return result.accuracy().orElseThrow().resolution();
    }
}
