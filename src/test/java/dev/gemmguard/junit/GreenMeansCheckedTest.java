package dev.gemmguard.junit;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.contains;
import static org.hamcrest.Matchers.containsString;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.Status;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.operation.internal.product.Activation;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.report.internal.RunJson;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.testing.Layers;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs users' tests, the nested class here, through a launcher with its listeners. */
class GreenMeansCheckedTest {
    @TempDir
    Path folder;

    static class UserTests {
        static GemmGuard kept;

        static List<Workload> nan() {
            return Stream.of("first", "second")
                    .map(name -> Workload.of(
                            name, Matrix.of(1, 1, new float[] {Float.NaN}), Matrix.of(1, 1, new float[] {1})))
                    .toList();
        }

        @GemmTest(workloads = "nan")
        void allUndecided(GemmCase gemmCase) {
            gemmCase.run(Kernels.fp32()).assertPassed();
        }

        @GemmTest(workloads = "nan", shapes = "4x4x4", values = Values.NORMAL)
        void someUndecided(GemmCase gemmCase) {
            gemmCase.run(Kernels.fp32()).assertPassed();
        }

        @Test
        void plainUndecided() {
            assertThat(
                    GemmGuard.configured().check("mine", Kernels.fp32(), PrecisionMode.FP32, nan().get(0)),
                    GemmMatchers.withinBudget());
        }

        @LayerTest("linear:3x40:8,bias")
        void layer(LayerCase layerCase) {
            layerCase
                    .run(Layers.linear(layerCase.layer(), Presets.FP32, Activation.NONE, Layers.Fault.NONE))
                    .assertPassed();
        }

        @Test
        void keepsGuard() {
            kept = GemmGuard.configured();
        }

        @Test
        void usesKeptGuard() {
            GemmGuard.configured()
                    .check("right", Kernels.fp32(), PrecisionMode.FP32, Checks.normal(8, 8, 64))
                    .assertPassed();
            assertThat(
                    kept.check(
                            "wrong", Kernels.rounding(PrecisionMode.TF32), PrecisionMode.FP32, Checks.normal(8, 8, 64)),
                    GemmMatchers.withinBudget());
        }

        @GemmTest(modes = PrecisionMode.FP16_OUT16, workloads = "large")
        void warns(GemmCase gemmCase) {
            gemmCase.run(Kernels.emulated(PrecisionMode.FP16_OUT16)).assertPassed();
        }

        static List<Workload> large() {
            return Stream.of("first", "second")
                    .map(name -> Workload.of(
                            name, Matrix.of(3, 1, new float[] {1, 2, 400}), Matrix.of(1, 1, new float[] {400})))
                    .toList();
        }
    }

    /** The counts of tests that passed, were aborted and failed. */
    private List<Long> run(String name, boolean update) {
        return Launches.counts(
                Launches.run(UserTests.class, name, folder, Map.of("gemmguard.update", String.valueOf(update))));
    }

    @Test
    void one_undecided_case_is_a_skip_and_a_method_that_decides_nothing_fails() {
        assertEquals(List.of(1L, 2L, 0L), run("someUndecided", false));
        assertEquals(List.of(0L, 1L, 1L), run("allUndecided", false));
        assertEquals(List.of(0L, 0L, 1L), run("plainUndecided", false));
    }

    @Test
    void a_missing_golden_fails_once_the_project_has_any() {
        assertEquals(List.of(5L, 0L, 0L), run("layer", false));
        run("someUndecided", true);
        assertEquals(List.of(0L, 0L, 5L), run("layer", false));
        run("layer", true);
        assertEquals(List.of(5L, 0L, 0L), run("layer", false));
    }

    @Test
    void a_failure_of_a_guard_from_an_earlier_run_is_in_the_report() {
        run("keepsGuard", false);
        assertEquals(List.of(0L, 0L, 1L), run("usesKeptGuard", false));
        assertEquals(
                Status.FAILED, RunJson.read(folder.resolve("reports/run.json")).status());
    }

    @Test
    void a_warning_reaches_the_console_once() {
        PrintStream console = System.out;
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        System.setOut(new PrintStream(printed, true, StandardCharsets.UTF_8));
        try {
            assertEquals(List.of(2L, 0L, 0L), run("warns", false));
        } finally {
            System.setOut(console);
        }
        assertThat(
                printed.toString(StandardCharsets.UTF_8)
                        .lines()
                        .filter(line -> line.startsWith("GemmGuard warns"))
                        .toList(),
                contains(allOf(containsString("overflow the output"), containsString("and 1 more"))));
    }
}
