package dev.gemmguard.junit;

import static dev.gemmguard.junit.Launches.counts;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.contains;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.everyItem;
import static org.hamcrest.Matchers.lessThan;
import static org.hamcrest.Matchers.not;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.abort;

import dev.gemmguard.Status;
import dev.gemmguard.formula.Term;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs users' tests, the nested class here, through a launcher with its listeners. */
class WholeCallTest {
    private static final String AUTODETECTION = "junit.jupiter.extensions.autodetection.";

    @TempDir
    Path folder;

    static class UserTests {
        static CaseResult right() {
            return GemmGuard.configured().check("right", Kernels.fp32(), FP32, Checks.normal(8, 8, 64));
        }

        static CaseResult wrong() {
            return GemmGuard.configured()
                    .check("wrong", Kernels.rounding(PrecisionMode.TF32), FP32, Checks.normal(8, 8, 64));
        }

        static CaseResult undecided() {
            Matrix nan = Matrix.of(1, 1, new float[] {Float.NaN});
            return GemmGuard.configured().check("nan", Kernels.fp32(), FP32, Workload.of("nan", nan, nan));
        }

        static void twice(float[] from, float[] to) {
            for (int at = 0; at < from.length; at++) {
                to[at] = 2 * from[at];
            }
        }

        static LayerKernel sums(FormulaCase test, DoubleUnaryOperator store) {
            return LayerKernel.ofDoubles((inputs, y) -> {
                for (int at = 0; at < inputs.get(0).length; at++) {
                    int row = at / test.length();
                    y[row] = store.applyAsDouble((at % test.length() == 0 ? 0 : y[row]) + inputs.get(0)[at]);
                }
            });
        }

        @FormulaTest(lengths = 67)
        void forgottenAndWrong(FormulaCase test) {
            test.run(test.matrix("x").times(3), UserTests::twice);
        }

        @FormulaTest(lengths = 67)
        void forgottenAndRight(FormulaCase test) {
            test.run(test.matrix("x").times(2), UserTests::twice);
        }

        @Test
        void forgottenInAPlainTest() {
            wrong();
        }

        @Test
        void forgottenOnAnotherThread() {
            CompletableFuture.supplyAsync(UserTests::wrong).join();
        }

        @Test
        void forgottenBeforeAnAbort() {
            wrong();
            abort();
        }

        @TestFactory
        Stream<DynamicTest> forgottenInADynamicTest() {
            return Stream.of(
                    DynamicTest.dynamicTest("wrong", UserTests::wrong),
                    DynamicTest.dynamicTest("right", UserTests::right));
        }

        @Test
        void lookedAt() {
            assertEquals(Status.FAILED, wrong().status());
            assertThat(wrong().findings().toString(), containsString("tf32"));
        }

        @Test
        void onlyLogged() {
            assertThat(wrong().toString(), containsString("tf32"));
        }

        @Test
        void onlyItsNotesAndFigures() {
            CaseResult result = wrong();
            assertThat(result.notes() + " " + result.figures(), containsString("rmsRelative"));
            assertThat(result.accuracy().orElseThrow().effectiveBits(), lessThan(13.0));
        }

        @Test
        void itsFiguresAndStatus() {
            CaseResult result = wrong();
            assertThat(result.accuracy().orElseThrow().effectiveBits(), lessThan(13.0));
            assertEquals(Status.FAILED, result.status());
        }

        @Test
        void onlyItsGoldensNotes() {
            assertNotNull(wrong().golden().notes());
        }

        @Test
        void matchedAsWrong() {
            assertThat(wrong(), not(GemmMatchers.withinBudget()));
        }

        @Test
        void forgottenAndUndecided() {
            undecided();
        }

        @Test
        void forgottenAndRightInAPlainTest() {
            right();
        }

        @Test
        void forgottenBeforeAFailure() {
            wrong();
            fail("for another reason");
        }

        @Test
        void undecidedAndThenWrong() {
            assertThat(undecided(), GemmMatchers.withinBudget());
            wrong().assertPassed();
        }

        @Test
        void undecidedAndThenRight() {
            undecided().assertPassed();
            right().assertPassed();
        }

        @ParameterizedTest
        @ValueSource(booleans = {true, false})
        void undecidedInAParameterisedTest(boolean isRight) {
            undecided().assertPassed();
            (isRight ? right() : wrong()).assertPassed();
        }

        @FormulaTest(lengths = 67)
        void doubles(FormulaCase test) {
            test.check(sums(test, sum -> sum), test.matrix("x").sum()).assertPassed();
        }

        @FormulaTest(lengths = 67)
        void doublesWithAFloatSum(FormulaCase test) {
            test.check(sums(test, sum -> (float) sum), test.matrix("x").sum()).assertPassed();
        }

        @FormulaTest(lengths = 67, declared = "fp32")
        void doublesThatDeclareFloats(FormulaCase test) {
            test.check(sums(test, sum -> (float) sum), test.matrix("x").sum()).assertPassed();
        }

        @GemmTest(shapes = "8x8x64", values = Values.NORMAL)
        void productOfDoublesInFloats(GemmCase test) {
            test.run(Gemm.ofDoubles((a, b, c, m, n, k) -> {
                        Matrix product = Kernels.fp32().multiply(Matrix.of(m, k, a), Matrix.of(k, n, b));
                        System.arraycopy(product.toDoubles(), 0, c, 0, c.length);
                    }))
                    .assertPassed();
        }

        @FormulaTest(lengths = 67)
        void destroysItsInput(FormulaCase test) {
            test.run(test.matrix("x").times(2), (x, y) -> {
                        twice(x, y);
                        x[5] = 0;
                    })
                    .assertPassed();
        }

        @FormulaTest(lengths = 67)
        void inPlace(FormulaCase test) {
            test.inPlace("x")
                    .run(test.matrix("x").times(2), (x, y) -> twice(x, x))
                    .assertPassed();
        }

        @FormulaTest(lengths = 67)
        void inPlaceButIdle(FormulaCase test) {
            test.inPlace("x").run(test.matrix("x").times(2), (x, y) -> {}).assertPassed();
        }

        @FormulaTest(lengths = 67)
        void oneOfTwoResultsInPlace(FormulaCase test) {
            Term sum = test.matrix("x").plus(test.matrix("residual"));
            test.inPlace("residual")
                    .run(List.of(sum, sum.times(2)), arrays -> {
                        for (int at = 0; at < arrays.get(0).length; at++) {
                            arrays.get(1)[at] += arrays.get(0)[at];
                        }
                        twice(arrays.get(1), arrays.get(3));
                    })
                    .assertPassed();
        }

        @LayerTest("swiglu:4x67")
        void layerInPlace(LayerCase test) {
            test.inPlace("gate")
                    .run((gate, up, y) -> {
                        for (int at = 0; at < gate.length; at++) {
                            gate[at] = (float) (gate[at] / (1 + Math.exp(-gate[at])) * up[at]);
                        }
                    })
                    .assertPassed();
        }
    }

    static class ChecksBeforeAll {
        @BeforeAll
        static void forgotten() {
            UserTests.wrong();
        }

        @Test
        void empty() {}
    }

    private TestExecutionSummary run(String name, String mode) {
        return Launches.run(UserTests.class, name, folder, mode.isEmpty() ? Map.of() : Map.of("gemmguard.mode", mode));
    }

    @ParameterizedTest
    @CsvSource({
        "forgottenAndWrong, 0, 0, 8",
        "forgottenAndRight, 8, 0, 0",
        "forgottenInAPlainTest, 0, 0, 1",
        "forgottenOnAnotherThread, 0, 0, 1",
        "forgottenBeforeAnAbort, 0, 0, 1",
        "forgottenInADynamicTest, 1, 0, 1",
        "onlyLogged, 0, 0, 1",
        "onlyItsNotesAndFigures, 0, 0, 1",
        "onlyItsGoldensNotes, 0, 0, 1",
        "forgottenAndUndecided, 0, 0, 1",
        "lookedAt, 1, 0, 0",
        "itsFiguresAndStatus, 1, 0, 0",
        "matchedAsWrong, 1, 0, 0",
        "undecidedAndThenWrong, 0, 0, 1",
        "undecidedAndThenRight, 0, 1, 0",
        "undecidedInAParameterisedTest, 0, 1, 1",
        "doubles, 8, 0, 0",
        "doublesWithAFloatSum, 0, 0, 8",
        "doublesThatDeclareFloats, 8, 0, 0",
        "productOfDoublesInFloats, 0, 0, 1",
        "destroysItsInput, 0, 0, 8",
        "inPlace, 8, 0, 0",
        "inPlaceButIdle, 0, 0, 8",
        "oneOfTwoResultsInPlace, 8, 0, 0",
        "layerInPlace, 8, 0, 0"
    })
    void a_test_ends_as_its_checks_say(String name, long passed, long aborted, long failed) {
        TestExecutionSummary summary = run(name, "");
        List<String> messages = summary.getFailures().stream()
                .map(failure -> String.valueOf(failure.getException()))
                .toList();
        assertEquals(List.of(passed, aborted, failed), counts(summary), messages::toString);
        assertThat(messages, everyItem(containsString("Assertion")));
    }

    @ParameterizedTest
    @CsvSource({
        "forgottenInAPlainTest, enabled, false, ran tf32",
        "forgottenInAPlainTest, include, com.example.*, ran tf32",
        "forgottenInAPlainTest, exclude, dev.gemmguard.*, ran tf32",
        "forgottenOnAnotherThread, enabled, false, ran tf32",
        "forgottenBeforeAnAbort, enabled, false, ran tf32",
        "forgottenInADynamicTest, enabled, false, ran tf32",
        "onlyItsNotesAndFigures, enabled, false, ran tf32",
        "forgottenAndUndecided, enabled, false, UserTests.forgottenAndUndecided"
    })
    void without_the_extension_an_unread_result_fails_the_run(String name, String key, String value, String words) {
        Map<String, String> settings = Map.of(AUTODETECTION + key, value);
        AssertionError failure =
                assertThrows(AssertionError.class, () -> Launches.run(UserTests.class, name, folder, settings));
        assertThat(failure.getMessage(), allOf(startsWith("GemmGuard fails this run"), containsString(words)));
    }

    @ParameterizedTest
    @CsvSource({
        "lookedAt, 1, 0",
        "itsFiguresAndStatus, 1, 0",
        "matchedAsWrong, 1, 0",
        "forgottenAndRightInAPlainTest, 1, 0",
        "forgottenBeforeAFailure, 0, 1",
        "forgottenAndWrong, 0, 8"
    })
    void without_the_extension_other_tests_end_as_with_it(String name, long passed, long failed) {
        Map<String, String> settings = Map.of(AUTODETECTION + "enabled", "false");
        assertEquals(List.of(passed, 0L, failed), counts(Launches.run(UserTests.class, name, folder, settings)));
    }

    @Test
    void an_unread_result_from_outside_a_test_fails_the_run() {
        AssertionError failure = assertThrows(
                AssertionError.class, () -> Launches.run(ChecksBeforeAll.class, "empty", folder, Map.of()));
        assertThat(failure.getMessage(), allOf(containsString("Outside a test method"), containsString("ran tf32")));
    }

    @Test
    void the_command_that_reruns_a_kernel_over_doubles_selects_it() {
        assertThat(
                run("doublesWithAFloatSum", "")
                        .getFailures()
                        .get(0)
                        .getException()
                        .getMessage(),
                containsString("-Dgemmguard.mode=fp64"));
        assertEquals(List.of(0L, 0L, 8L), counts(run("doublesWithAFloatSum", "fp64")));
        assertEquals(List.of(0L, 8L, 0L), counts(run("doublesWithAFloatSum", "fp32")));
    }

    @Test
    void a_changed_input_is_named_with_what_to_do() {
        assertThat(
                run("destroysItsInput", "").getFailures().get(0).getException().getMessage(),
                containsString(
                        "changed its input x, first at index 5. If it leaves its result there, say so with inPlace(\"x\")"));
        Gemm product = Gemm.ofFloats((a, b, c, m, n, k) -> b[0]++);
        assertThat(
                Checks.check(product, FP32, Checks.normal(2, 2, 2)).findings(),
                contains(containsString("its input B")));
        LayerKernel packed = LayerKernel.ofPacked((x, weight, y) -> weight[3]++);
        assertThat(
                Checks.run(Layer.parse("linear:2x32:2,weight=q4_0").seeded("normal", 0), "fp32", packed)
                        .get(0)
                        .findings(),
                contains(containsString("packed weight, first at byte 3")));
    }

    @ParameterizedTest
    @CsvSource({"wieght, did you mean 'weight'", "weight, cannot take the place of weight"})
    void a_result_takes_the_place_only_of_an_input_of_its_size(String input, String words) {
        LayerKernel kernel = LayerKernel.ofArrays(arrays -> {}).inPlace(input);
        assertThat(
                Checks.error(() -> Checks.run(Layer.parse("rms-norm:4x8").seeded("normal", 0), "fp32", kernel)),
                containsString(words));
    }
}
