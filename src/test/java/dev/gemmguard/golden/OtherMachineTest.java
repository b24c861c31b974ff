package dev.gemmguard.golden;

import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.not;
import static org.hamcrest.Matchers.startsWith;

import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A failed golden speaks of environments only where another order of sums could be the cause. */
class OtherMachineTest {
    private static final Gemm WIDE = Kernels.honest(FloatFormat.FP32).get("32 lanes");
    private static final Gemm NARROW = Kernels.honest(FloatFormat.FP32).get("2 lanes");

    @TempDir
    Path folder;

    private String golden(boolean update, String label, PrecisionMode mode, Gemm gemm) {
        Settings settings = Settings.USUAL
                .with(Setting.GOLDEN, folder.toString())
                .with(Setting.UPDATE, String.valueOf(update))
                .with(Setting.ENVIRONMENT, label);
        return AccuracyCheck.run(
                        new Session(settings, new Ledger()),
                        Checks.subject(gemm, mode),
                        Handles.open(Checks.normal(16, 16, 1024)))
                .golden()
                .toString();
    }

    private String change(PrecisionMode mode, Gemm before, Gemm after) {
        golden(true, "", mode, before);
        return golden(false, "", mode, after);
    }

    private static void assertFailsWithNoWordOfMachines(String message) {
        assertThat(message, allOf(startsWith("golden failed"), not(containsString("machine"))));
    }

    @Test
    void another_vector_width_is_told_how_to_record_a_golden_for_this_machine() {
        assertThat(
                change(FP32, WIDE, NARROW),
                allOf(
                        containsString("another vector width"),
                        containsString("docs/goldens.md"),
                        containsString("-Dgemmguard.update=true -Dgemmguard.environment=LABEL\n")));
    }

    @Test
    void a_machine_with_a_label_is_told_so_only_until_it_has_its_own_golden() {
        golden(true, "", FP32, WIDE);
        assertThat(golden(false, "old cpu", FP32, NARROW), containsString("-Dgemmguard.environment='old cpu'"));
        golden(true, "old cpu", FP32, Kernels.honest(FloatFormat.FP32).get("pairwise"));
        assertFailsWithNoWordOfMachines(golden(false, "old cpu", FP32, NARROW));
    }

    @Test
    void the_command_that_records_keeps_the_run_s_label() {
        golden(true, "laptop", FP32, WIDE);
        assertThat(
                golden(false, "laptop", FP32, NARROW),
                allOf(
                        not(containsString("vector width")),
                        containsString("update=true -Dgemmguard.environment=laptop")));
    }

    @Test
    void tf32_is_no_other_order_whether_it_is_declared_or_not() {
        assertFailsWithNoWordOfMachines(change(FP32, WIDE, Kernels.rounding(TF32)));
        assertFailsWithNoWordOfMachines(change(TF32, WIDE, Kernels.rounding(TF32)));
    }

    @Test
    void a_narrower_accumulator_is_no_other_order() {
        assertFailsWithNoWordOfMachines(
                change(FP32, Kernels.honest(FloatFormat.FP64).get("pairwise"), NARROW));
    }

    @Test
    void a_new_bias_is_no_other_order() {
        assertFailsWithNoWordOfMachines(change(FP32, WIDE, Kernels.withOutput(WIDE, value -> value * (1 - 5e-7))));
    }
}
