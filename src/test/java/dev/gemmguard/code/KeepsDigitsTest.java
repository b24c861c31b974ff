package dev.gemmguard.code;

import static dev.gemmguard.code.Samples.normal;
import static dev.gemmguard.code.Samples.onePass;
import static dev.gemmguard.code.Samples.sumInFloats;
import static dev.gemmguard.code.Samples.twoPasses;
import static dev.gemmguard.junit.GemmAssertions.assertKeepsDigits;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.closeTo;
import static org.hamcrest.Matchers.containsString;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.testing.OwnRun;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.commons.numbers.core.Norm;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(OwnRun.class)
class KeepsDigitsTest {
    private static final Map<Integer, Double> CACHE = new HashMap<>();

    private static String failure(int digits, Calculation code) {
        return assertThrows(AssertionError.class, () -> assertKeepsDigits(digits, code))
                .getMessage();
    }

    @ParameterizedTest
    @ValueSource(doubles = {10, 1e3, 1e5})
    void the_digits_are_those_that_the_code_really_keeps(double mean) {
        double[] errors = IntStream.range(0, 32)
                .mapToObj(seed -> normal(300, seed, mean))
                .mapToDouble(x -> onePass(x) / twoPasses(x) - 1)
                .toArray();
        double real = -Math.log10(Norm.L2.of(errors) / Math.sqrt(errors.length));
        double[] x = normal(300, 0, mean);
        assertThat(assertKeepsDigits(1, () -> onePass(x)).figures().get("digits"), closeTo(real, 0.4));
    }

    @Test
    void a_failure_names_the_costliest_line_first() {
        double[] x = normal(1000, 1, 1e6);
        assertKeepsDigits(12, () -> twoPasses(x));
        assertThat(
                failure(12, () -> onePass(x)),
                allOf(
                        containsString("digits, and not 12"),
                        containsString("cost the most:\n      at dev.gemmguard.code.Samples.sum(Samples.java:")));
    }

    @Test
    void double_code_is_told_what_float32_would_cost() {
        double[] x = normal(300, 1, 10);
        assertThat(
                assertKeepsDigits(10, () -> onePass(x)).toString(),
                allOf(containsString("In float32 it would keep 4."), containsString("must stay in float64")));
        assertThat(assertKeepsDigits(10, () -> twoPasses(x)).toString(), containsString("In float32 it would keep 6."));
    }

    @Test
    void a_large_element_hides_no_loss_but_sums_that_cancel_are_measured_against_their_row() {
        double[] x = normal(300, 1, 1e6);
        assertThat(failure(8, () -> new double[] {Samples.sum(x) / 300, onePass(x)}), containsString("element 1"));
        failure(
                8,
                () -> IntStream.range(0, 16)
                        .mapToDouble(at -> at % 2 == 0 ? Samples.sum(x) / 300 : onePass(x))
                        .toArray());
        double[][] matrix =
                IntStream.range(0, 300).mapToObj(row -> normal(20, row, 0)).toArray(double[][]::new);
        assertKeepsDigits(15, () -> Samples.timesVector(matrix, matrix[0]));
    }

    @Test
    void a_function_that_rounds_to_one_and_a_square_that_underflows_lose_their_digits() {
        double[] small = {1e-9, 1e-170, 0};
        failure(1, () -> (1 - Math.cos(small[0])) / (small[0] * small[0]));
        failure(1, () -> (Math.exp(small[1]) - 1) / small[1]);
        failure(1, () -> Math.sqrt(small[1] * small[1]));
        assertKeepsDigits(15, () -> new double[] {1 - Math.cos(small[2]), small[1] * small[1]});
    }

    @Test
    void a_result_that_was_computed_before_is_refused() {
        double[] x = normal(300, 1, 1e6);
        double before = onePass(x);
        assertThrows(GemmGuardException.class, () -> assertKeepsDigits(12, () -> before));
        assertThrows(
                GemmGuardException.class,
                () -> assertKeepsDigits(12, () -> CACHE.computeIfAbsent(x.length, unused -> onePass(x))));
    }

    @Test
    void garbage_keeps_no_digit_and_a_float_no_more_than_it_holds() {
        double[] x = normal(300, 1, 10);
        assertThat(failure(1, () -> Math.sqrt(-x[0])), containsString("keeps 0.0 digits"));
        assertThat(failure(1, () -> new double[] {x[1], x[0] / 3 * 3 - x[0] / 7 * 7}), containsString("element 1"));
        assertThat(failure(8, () -> sumInFloats(x)), containsString("keeps 6."));
        assertThrows(GemmGuardException.class, () -> assertKeepsDigits(16, () -> x[0]));
    }
}
