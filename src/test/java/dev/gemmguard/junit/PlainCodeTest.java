package dev.gemmguard.junit;

import static dev.gemmguard.junit.GemmAssertions.assertComputes;
import static dev.gemmguard.junit.GemmMatchers.matchesGolden;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.internal.Disk;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs users' tests, the nested class here, which hold kernels to plain code. */
class PlainCodeTest {
    @TempDir
    Path folder;

    static class UserTests {
        static volatile boolean losesLastBits;

        private static double logSumExp(double[] x, double start) {
            double largest = Arrays.stream(x).reduce(start, Math::max);
            return Double.isInfinite(largest)
                    ? largest
                    : largest
                            + Math.log(Arrays.stream(x)
                                    .map(value -> Math.exp(value - largest))
                                    .sum());
        }

        @FormulaTest(lengths = 19)
        void right(FormulaCase test) {
            double[] x = test.doubleRow("x");
            assertComputes(() -> (float) logSumExp(x, x[0]), () -> logSumExp(x, Double.NEGATIVE_INFINITY));
        }

        @FormulaTest(without = {"normal", "positive", "tiny", "large", "offset", "near-equal", "heavy-tailed"})
        void maximumFromZero(FormulaCase test) {
            double[] x = test.doubleRow("x");
            assertComputes(() -> logSumExp(x, 0), () -> logSumExp(x, Double.NEGATIVE_INFINITY));
        }

        @FormulaTest(lengths = 19)
        void changesItsRow(FormulaCase test) {
            double[] x = test.doubleRow("x");
            Arrays.sort(x);
            assertComputes(() -> x[0], () -> x[0]);
        }

        private static double[] roots(double[] x, long mask) {
            return Arrays.stream(x)
                    .map(value -> Double.longBitsToDouble(Double.doubleToLongBits(Math.sqrt(value)) & mask))
                    .toArray();
        }

        private static double[] roots(double[] x) {
            return roots(x, losesLastBits ? -2 : -1);
        }

        private static double[] plainRoots(double[] x) {
            return Arrays.stream(x).map(Math::sqrt).toArray();
        }

        @Test
        void golden() {
            double[] x = new Random(1).doubles(2000).toArray();
            assertThat(assertComputes(() -> roots(x), () -> plainRoots(x)), matchesGolden());
        }
    }

    @AfterEach
    void mendTheKernel() {
        UserTests.losesLastBits = false;
    }

    private TestExecutionSummary run(String name) {
        return Launches.run(UserTests.class, name, folder, Map.of());
    }

    private String firstFailure(String name) {
        return run(name).getFailures().get(0).getException().getMessage();
    }

    @Test
    void a_formula_tests_rows_and_edges_take_the_arrays_place() {
        assertEquals(List.of(8L, 0L, 0L), Launches.counts(run("right")));
        assertThat(Disk.read(folder.resolve("reports/run.json")), containsString("calls with edges"));
        assertThat(
                firstFailure("maximumFromZero"),
                allOf(containsString("is all far below zero"), containsString("double[] x = {-")));
    }

    @Test
    void a_change_to_a_row_outside_the_lambdas_is_refused() {
        assertThat(firstFailure("changesItsRow"), containsString("Make that change inside the lambdas"));
    }

    @Test
    void a_golden_catches_a_loss_within_the_budget() {
        Launches.run(UserTests.class, "golden", folder, Map.of("gemmguard.update", "true"));
        assertEquals(List.of(1L, 0L, 0L), Launches.counts(run("golden")));
        UserTests.losesLastBits = true;
        assertThat(firstFailure("golden"), containsString("golden failed"));
    }
}
