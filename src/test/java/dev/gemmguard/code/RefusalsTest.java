package dev.gemmguard.code;

import static dev.gemmguard.code.Samples.normal;
import static dev.gemmguard.code.Samples.sum;
import static dev.gemmguard.junit.GemmAssertions.assertComputes;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.testing.OwnRun;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Plain code that can give no budget is refused, with what to write instead. */
@ExtendWith(OwnRun.class)
class RefusalsTest {
    private static final double[] WEIGHTS = normal(100, 2, 0);
    private static final double[] OUT = new double[100];
    private static final double[] PLAIN_OUT = new double[100];

    private static double factor;

    private final double[] x = normal(100, 1, 0);

    private String refusal(Calculation plain) {
        return assertThrows(GemmGuardException.class, () -> assertComputes(() -> sum(x), plain))
                .getMessage();
    }

    @Test
    void arithmetic_without_a_model_is_named() {
        assertThat(
                refusal(() -> Arrays.stream(x).summaryStatistics().getSum()),
                allOf(containsString("DoubleSummaryStatistics.getSum"), containsString("Write it as a loop")));
    }

    @Test
    void a_captured_object_without_a_copy_is_named() {
        Random random = new Random(1);
        assertThat(
                refusal(() -> random.nextDouble()),
                allOf(containsString("random"), containsString("java.util.Random")));
        DoubleUnaryOperator twice = value -> 2 * value;
        assertThat(refusal(() -> twice.applyAsDouble(x[0])), containsString("Write that lambda inside this one"));
    }

    @Test
    void code_that_does_not_repeat_itself_is_told_from_code_that_reads_static_state() {
        assertThat(refusal(() -> Math.random()), containsString("another result each time"));
        factor = 3;
        assertThat(refusal(() -> factor * x[0]), containsString("static state"));
    }

    @Test
    void no_assertion_leaves_a_result_in_a_static_array_for_a_later_kernel_to_find() {
        Calculation plain = () -> weigh(x, new double[100], 100);
        assertThat(
                assertThrows(GemmGuardException.class, () -> assertComputes(() -> weigh(x, OUT, 100), plain))
                        .getMessage(),
                allOf(
                        containsString("the kernel"),
                        containsString("the static array OUT"),
                        containsString("local variable")));
        assertThat(
                refusal(() -> intoPlainOut(x)), allOf(containsString("the plain code"), containsString("PLAIN_OUT")));

        // With the advice taken, a kernel that drops its tail fails after a right one. A static input is no obstacle.
        double[] out = new double[100];
        assertComputes(
                () -> weigh(x, out, 100).clone(), () -> weigh(x, out, 100).clone());
        assertThrows(AssertionError.class, () -> assertComputes(() -> weigh(x, out, 96), () -> weigh(x, out, 100)));
    }

    private static double[] intoPlainOut(double[] x) {
        return weigh(x, PLAIN_OUT, 100);
    }

    private static double[] weigh(double[] x, double[] out, int count) {
        for (int at = 0; at < count; at++) {
            out[at] = x[at] * WEIGHTS[at];
        }
        return out;
    }

    @Test
    void a_loop_that_waits_for_an_exact_value_is_stopped() {
        double end = sum(normal(10_000, 1, 1));
        Calculation plain = () -> {
            double reached = sum(normal(10_000, 1, 1));
            while (reached != end) {
                reached += 1;
            }
            return reached;
        };
        assertThat(refusal(plain), allOf(containsString("had not ended"), containsString("RefusalsTest.java:")));
    }

    @Test
    void there_must_be_a_result_that_can_be_read() {
        assertThat(refusal(() -> x[100]), containsString("it threw java.lang.ArrayIndexOutOfBoundsException"));
        assertThat(refusal(() -> Map.of("sum", sum(x))), containsString("cannot be judged"));
        assertThat(
                assertThrows(GemmGuardException.class, () -> assertComputes(() -> {}, () -> {}))
                        .getMessage(),
                containsString("nothing to check"));
    }
}
