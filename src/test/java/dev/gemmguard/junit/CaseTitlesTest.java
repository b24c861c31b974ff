package dev.gemmguard.junit;

import static dev.gemmguard.junit.GemmMatchers.withinBudget;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.contains;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.Term;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.testing.Kernels;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.opentest4j.AssertionFailedError;
import org.opentest4j.TestAbortedException;

/** Surefire's console calls a case by its number, so the first line of its message must say which it is. */
class CaseTitlesTest {
    @TempDir
    Path folder;

    static class UserTests {
        @GemmTest(
                modes = FP32,
                values = Values.NORMAL,
                shapes = {"16x16x64", "16x16x32"})
        void matched(GemmCase gemmCase) {
            assertThat(gemmCase.run(Kernels.rounding(TF32)), withinBudget());
        }

        @GemmTest(modes = FP32, values = Values.NORMAL, shapes = "16x16x64")
        void asserted(GemmCase gemmCase) {
            gemmCase.run(Kernels.rounding(TF32)).assertPassed();
        }

        @GemmTest(modes = FP32, values = Values.NORMAL, shapes = "4x4x4")
        void ownAssertion(GemmCase gemmCase) {
            assertEquals(1, gemmCase.hashCode() * 2);
        }

        @GemmTest(modes = FP32, values = Values.NORMAL, shapes = "4x4x4")
        void ownException(GemmCase gemmCase) {
            throw new IllegalStateException("no device");
        }

        @LayerTest(value = "linear:3x40:8", declared = "fp32")
        void assumed(LayerCase layerCase) {
            assumeTrue(false, "no device");
        }

        @FormulaTest(lengths = 8, declared = "fp32")
        void miscounted(FormulaCase test) {
            Term x = test.matrix("x");
            test.run(x.square(), (a, b, y) -> {}).assertPassed();
        }
    }

    private List<Throwable> thrown(String method) {
        List<Throwable> all = new ArrayList<>();
        Launches.run(UserTests.class, method, folder, Map.of(), new TestExecutionListener() {
            @Override
            public void executionFinished(TestIdentifier test, TestExecutionResult result) {
                result.getThrowable().ifPresent(all::add);
            }
        });
        return all;
    }

    private static String firstLine(Throwable thrown) {
        return thrown.getMessage().lines().findFirst().orElseThrow();
    }

    @Test
    void a_matcher_s_failure_and_the_short_ones_after_it_start_with_their_mode_and_case() {
        assertThat(
                thrown("matched").stream().map(CaseTitlesTest::firstLine).toList(),
                contains(startsWith("fp32 normal-16x16x64:"), startsWith("fp32 normal-16x16x32: declared fp32, ran")));
    }

    @Test
    void a_message_that_names_its_case_stays_as_it_is() {
        assertThat(firstLine(thrown("asserted").get(0)), startsWith("budget failed: "));
    }

    @Test
    void the_user_s_assertion_keeps_its_values_and_its_frames() {
        AssertionFailedError failure = assertInstanceOf(
                AssertionFailedError.class, thrown("ownAssertion").get(0));
        assertThat(firstLine(failure), startsWith("fp32 normal-4x4x4: expected: <1>"));
        assertEquals(1, failure.getExpected().getValue());
        assertThat(Stream.of(failure.getStackTrace()).toList().toString(), containsString("UserTests.ownAssertion"));
    }

    @Test
    void a_skip_stays_a_skip_and_an_error_an_error() {
        assertThat(
                firstLine(assertInstanceOf(
                        TestAbortedException.class, thrown("assumed").get(0))),
                startsWith("fp32 normal-linear:3x40:8: Assumption failed"));
        assertThat(
                thrown("miscounted").stream()
                        .filter(GemmGuardException.class::isInstance)
                        .map(CaseTitlesTest::firstLine)
                        .findFirst()
                        .orElseThrow(),
                startsWith("fp32 normal-32x8: the formula has the inputs"));
    }

    @Test
    void any_other_exception_keeps_its_class_and_carries_the_case() {
        Throwable error = assertInstanceOf(
                IllegalStateException.class, thrown("ownException").get(0));
        assertThat(Stream.of(error.getSuppressed()).map(Throwable::getMessage).toList(), contains("fp32 normal-4x4x4"));
    }
}
