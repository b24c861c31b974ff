package dev.gemmguard.junit;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.empty;
import static org.hamcrest.Matchers.everyItem;
import static org.hamcrest.Matchers.greaterThan;
import static org.hamcrest.Matchers.not;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.config.Limits;
import dev.gemmguard.formula.Term;
import dev.gemmguard.internal.Disk;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs users' tests, the nested class here, whose kernels break only on edges. */
class EdgesTest {
    @TempDir
    Path folder;

    static class UserTests {
        static final AtomicInteger CALLS = new AtomicInteger();

        private static float[] softmax(float[] row, float start, int skippedLane) {
            float largest = start;
            for (int at = 0; at < row.length; at++) {
                largest = at % 16 == skippedLane ? largest : Math.max(largest, row[at]);
            }
            float sum = 0;
            for (int at = 0; at < row.length; at++) {
                row[at] = (float) Math.exp(row[at] - largest);
                sum += row[at];
            }
            for (int at = 0; at < row.length; at++) {
                row[at] /= sum;
            }
            return row;
        }

        private static void softmax(FormulaCase test, float start, int skippedLane) {
            test.floats(test.matrix("x").softmax())
                    .eachRow(row -> softmax(row, start, skippedLane))
                    .assertPassed();
        }

        @FormulaTest(lengths = 19)
        void rightSoftmax(FormulaCase test) {
            softmax(test, Float.NEGATIVE_INFINITY, -1);
        }

        @FormulaTest(without = {"normal", "positive", "tiny", "large", "offset", "near-equal", "heavy-tailed"})
        void maximumFromMinValue(FormulaCase test) {
            softmax(test, Float.MIN_VALUE, -1);
        }

        @FormulaTest(
                lengths = 19,
                without = {"far-below-zero", "one-sign", "magnitudes", "search"})
        void maximumFromMinValueAsStated(FormulaCase test) {
            softmax(test, Float.MIN_VALUE, -1);
        }

        @FormulaTest(
                lengths = 19,
                without = {"large", "near-equal", "heavy-tailed", "magnitudes", "sorted", "one-sign"})
        void maximumSkipsALane(FormulaCase test) {
            softmax(test, Float.NEGATIVE_INFINITY, 11);
        }

        @LayerTest("log-softmax:8x19")
        void onePassOverAMaskedStart(LayerCase test) {
            test.run((in, out) -> {
                        float[] x = in.get(0);
                        for (int row = 0; row < x.length; row += 19) {
                            double largest = Double.NEGATIVE_INFINITY;
                            double sum = 0;
                            for (int at = row; at < row + 19; at++) {
                                double next = Math.max(largest, x[at]);
                                sum = sum * Math.exp(largest - next) + Math.exp(x[at] - next);
                                largest = next;
                            }
                            for (int at = row; at < row + 19; at++) {
                                out[at] = (float) (x[at] - largest - Math.log(sum));
                            }
                        }
                    })
                    .assertPassed();
        }

        @FormulaTest(lengths = 19)
        void zeroForAMaskedRow(FormulaCase test) {
            test.doubles(test.matrix("x").logSumExp())
                    .eachRow(row -> {
                        double largest = Arrays.stream(row).max().orElseThrow();
                        double sum = Arrays.stream(row)
                                .map(x -> Math.exp(x - largest))
                                .sum();
                        return Double.isInfinite(largest) ? 0 : largest + Math.log(sum);
                    })
                    .assertPassed();
        }

        private static float[] unit(float[] row) {
            double norm = Math.sqrt(IntStream.range(0, row.length)
                    .mapToDouble(at -> (double) row[at] * row[at])
                    .sum());
            if (norm == 0) {
                throw new IllegalArgumentException("no direction");
            }
            IntStream.range(0, row.length).forEach(at -> row[at] = (float) (row[at] / norm));
            return row;
        }

        @FormulaTest(lengths = 19)
        void noGuardPromised(FormulaCase test) {
            Term x = test.matrix("x");
            test.floats(x.div(x.square().sum().sqrt())).eachRow(UserTests::unit).assertPassed();
        }

        @FormulaTest(lengths = 19)
        void guardMissing(FormulaCase test) {
            Term x = test.matrix("x");
            test.floats(x.div(x.square().sum().sqrt().max(1e-12)))
                    .eachRow(UserTests::unit)
                    .assertPassed();
        }

        @FormulaTest(lengths = 19, without = "zero")
        void guardOfAnotherSize(FormulaCase test) {
            Term x = test.matrix("x");
            test.floats(x.div(x.square().sum().sqrt().max(1e-12)))
                    .eachRow(UserTests::unit)
                    .assertPassed();
        }

        @FormulaTest(lengths = 67, without = "sweep")
        void closedAtTheWrongEnd(FormulaCase test) {
            Term x = test.matrix("x");
            test.floats(x.lessThan(2.625).choose(x, x.negate()))
                    .eachNumber(v -> v <= 2.625f ? v : -v)
                    .assertPassed();
        }

        @FormulaTest(lengths = 67)
        void wrongInOneBinade(FormulaCase test) {
            test.doubles(test.matrix("x").atan())
                    .eachNumber(x -> Math.atan(x) * (Math.getExponent(x) == -900 ? 1 + 1e-13 : 1))
                    .assertPassed();
        }

        @FormulaTest(lengths = 67)
        void cubeOnlyWhereItFits(FormulaCase test) {
            Term x = test.matrix("x");
            test.floats(x.square().times(x).div(x.square().plus(1)))
                    .eachNumber(v -> v * v * v / (v * v + 1))
                    .assertPassed();
        }

        @FormulaTest(lengths = 67)
        void onlyInItsRange(FormulaCase test) {
            test.floats(test.matrix("x").between(0.1, 0.7).asin())
                    .eachNumber(x -> x >= 0.1 && x <= 0.7 ? (float) Math.asin(x) : Float.NaN)
                    .assertPassed();
        }

        @LayerTest("silu:4x67,from=-3,to=3")
        void builtInOnlyInItsRange(LayerCase test) {
            test.run((in, out) -> IntStream.range(0, out.length).forEach(at -> {
                        float x = in.get(0)[at];
                        out[at] = Math.abs(x) <= 3 ? (float) (x / (1 + Math.exp(-x))) : Float.NaN;
                    }))
                    .assertPassed();
        }

        @FormulaTest(lengths = 19)
        void scalesFromTheArraysStart(FormulaCase test) {
            test.floats(test.matrix("x").times(2))
                    .atOffset((array, offset, length) ->
                            IntStream.range(0, offset + length).forEach(at -> array[at] *= 2))
                    .assertPassed();
        }

        private static void sum(FormulaCase test, int extra) {
            test.doubles(test.matrix("a").times(test.vector("b")).sum())
                    .atOffsets((arrays, offsets, length) ->
                            arrays.get(2)[offsets[2]] = IntStream.range(0, length + extra)
                                    .mapToDouble(at -> arrays.get(0)[offsets[0] + at] * arrays.get(1)[offsets[1] + at])
                                    .sum())
                    .assertPassed();
        }

        @FormulaTest(lengths = 19)
        void rightAtOffsets(FormulaCase test) {
            sum(test, 0);
        }

        @FormulaTest(lengths = 19)
        void readsOnePastItsEnd(FormulaCase test) {
            sum(test, 1);
        }

        @FormulaTest(without = {"normal", "positive", "tiny", "large", "offset", "near-equal", "heavy-tailed"})
        void threeLargest(FormulaCase test) {
            Term x = test.matrix("x");
            test.floats(x.at(x.topPlaces(3)))
                    .eachRow(row -> {
                        float[] sorted = row.clone();
                        Arrays.sort(sorted);
                        return new float[] {sorted[row.length - 1], sorted[row.length - 2], sorted[row.length - 3]};
                    })
                    .assertPassed();
        }

        @FormulaTest(
                multipleOf = 4,
                without = {"normal", "positive", "tiny", "offset", "near-equal", "heavy-tailed", "edges"})
        void secondCheckDropsALane(FormulaCase test) {
            assertEquals(0, test.length() % 4);
            CALLS.incrementAndGet();
            Term x = test.matrix("x");
            test.floats(x.negate()).eachNumber(v -> -v).assertPassed();
            test.doubles(x.sum())
                    .eachRow(row -> IntStream.range(0, row.length)
                            .filter(at -> at % 4 != 2)
                            .mapToDouble(at -> row[at])
                            .sum())
                    .assertPassed();
        }

        @FormulaTest(lengths = 19)
        void tightLimits(FormulaCase test) {
            test.withLimits(Limits.because("a test").maxAbsolute(1e-12));
            test.floats(test.matrix("x").div(3)).eachNumber(x -> x / 3).assertPassed();
        }

        @FormulaTest(lengths = 19, without = "zeros")
        void misspelt(FormulaCase test) {
            softmax(test, Float.NEGATIVE_INFINITY, -1);
        }

        private static void attend(LayerCase test, double start) {
            int[] q = test.layer().inputSizes(0);
            int keys = test.layer().inputSizes(1)[2];
            test.run((in, out) -> {
                        for (int row = 0; row < q[1] * q[2]; row++) {
                            int first = row / q[2] * test.layer().inputSizes(1)[1] / q[1] * keys;
                            double largest = start;
                            double[] sums = new double[q[3] + 1];
                            for (int key = 0; key < keys; key++) {
                                double score = in.size() > 3 ? in.get(3)[row % q[2] * keys + key] : 0;
                                for (int at = 0; at < q[3]; at++) {
                                    score += (double) in.get(0)[row * q[3] + at]
                                            * in.get(1)[(first + key) * q[3] + at]
                                            / Math.sqrt(q[3]);
                                }
                                double next = Math.max(largest, score);
                                for (int at = 0; at <= q[3]; at++) {
                                    double value = at < q[3] ? in.get(2)[(first + key) * q[3] + at] : 1;
                                    sums[at] = sums[at] * (float) Math.exp(largest - next)
                                            + (float) Math.exp(score - next) * value;
                                }
                                largest = next;
                            }
                            for (int at = 0; at < q[3]; at++) {
                                out[row * q[3] + at] = (float) (sums[at] / sums[q[3]]);
                            }
                        }
                    })
                    .assertPassed();
        }

        @LayerTest("attention:1x2x9x16:1x1x21x16,additive-mask")
        void rightAttention(LayerCase test) {
            attend(test, -Float.MAX_VALUE);
        }

        @LayerTest(
                value = "attention",
                without = {"normal", "large-logits", "offset-values", "negative-scores", "rising-scores"})
        void attentionFromZero(LayerCase test) {
            Assumptions.assumeTrue(
                    test.layer().inputSizes(0)[0] == 1 && test.layer().inputSizes(1)[2] < 100);
            attend(test, 0);
        }
    }

    private TestExecutionSummary run(String name, Map<String, String> settings) {
        return Launches.run(UserTests.class, name, folder, settings);
    }

    private List<String> failures(String name) {
        return run(name, Map.of()).getFailures().stream()
                .map(failure -> failure.getException().getMessage())
                .toList();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "rightSoftmax",
                "maximumFromMinValueAsStated",
                "noGuardPromised",
                "cubeOnlyWhereItFits",
                "onlyInItsRange",
                "builtInOnlyInItsRange",
                "rightAtOffsets",
                "rightAttention"
            })
    void a_kernel_gets_only_inputs_that_have_a_meaning(String name) {
        TestExecutionSummary summary = run(name, Map.of());
        assertThat(
                summary.getFailures().stream()
                        .map(TestExecutionSummary.Failure::getException)
                        .toList(),
                empty());
        assertEquals(0, summary.getTestsAbortedCount());
        assertThat(Disk.read(folder.resolve("reports/run.json")), containsString("calls with edges"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            maximumFromMinValue     | is all far below zero              | float[] x = {-120f};  | is NaN, and should be 1.
            maximumSkipsALane       | is ruled by one value at place 11  | x[11] = 1000f;        | NaN
            onePassOverAMaskedStart | is masked at its start             | x[0] = Float.NEGATIVE_INFINITY; | is NaN
            zeroForAMaskedRow       | is masked throughout               | fill(x, Double.NEGATIVE_INFINITY) | is 0, and should be -Infinity.
            guardMissing            | is all zero                        | new float[19];        | no direction
            guardOfAnotherSize      | lies near the threshold of max     | float[] x =           | should be
            closedAtTheWrongEnd     | lies near the threshold of less    | 2.625f                | is 2.625, and should be -2.625.
            wrongInOneBinade        | sweeps the function's domain       | e-271                 | ulps, at
            attentionFromZero       | has all its scores far below zero  | float[] K = new float[64]; K[0] = 16f; | attention:1x1x1x64 is NaN
            """)
    void a_fault_that_only_edges_show_is_named_and_shrunk(String name, String row, String input, String outcome) {
        List<String> failures = failures(name);
        assertThat(failures, everyItem(containsString("edges-")));
        assertThat(
                failures.get(0),
                allOf(
                        containsString("It happens on a row that " + row),
                        containsString(input),
                        containsString(outcome)));
    }

    @Test
    void the_elements_around_a_row_must_be_neither_changed_nor_used() {
        assertThat(failures("scalesFromTheArraysStart").get(0), containsString("changed element 0 of the array of x"));
        assertEquals(8, failures("readsOnePastItsEnd").size());
    }

    @Test
    void a_formula_that_needs_three_elements_skips_the_shorter_rows() {
        assertEquals(List.of(3L, 2L, 0L), Launches.counts(run("threeLargest", Map.of())));
    }

    @Test
    void shrinking_calls_the_test_again_at_lengths_that_it_takes_and_only_for_the_first_failure() {
        UserTests.CALLS.set(0);
        List<String> failures = failures("secondCheckDropsALane");
        assertThat(
                failures.get(0),
                allOf(containsString("double[] x = {0.0, 0.0, 1.0, 0.0};"), containsString("is 0, and should be 1.")));
        assertEquals(2, failures.size());
        assertThat(UserTests.CALLS.get(), greaterThan(2));
        assertEquals(1, Disk.read(folder.resolve("reports/run.json")).split("\"example\"", -1).length - 1);
    }

    @Test
    void edges_need_no_golden_and_record_none() {
        run("rightSoftmax", Map.of("gemmguard.update", "true"));
        assertThat(
                Disk.read(Disk.list(folder.resolve("golden"), ".golden").get(0)),
                allOf(containsString("normal-32x19"), not(containsString("edges"))));
        assertEquals(List.of(8L, 0L, 0L), Launches.counts(run("rightSoftmax", Map.of())));
    }

    @Test
    void a_case_takes_limits_and_a_misspelt_kind_is_refused() {
        assertThat(failures("tightLimits").get(0), containsString("max-absolute"));
        assertThat(failures("misspelt").get(0), containsString("did you mean 'zero'?"));
    }
}
