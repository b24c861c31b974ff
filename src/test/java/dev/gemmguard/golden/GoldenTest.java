package dev.gemmguard.golden;

import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.empty;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.hasSize;
import static org.hamcrest.Matchers.matchesPattern;
import static org.hamcrest.Matchers.not;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.Status;
import dev.gemmguard.cli.Main;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.golden.internal.Baseline;
import dev.gemmguard.golden.internal.Goldens;
import dev.gemmguard.golden.internal.Snapshot;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.probe.internal.Prober;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.suite.internal.check.Subject;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Exit;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.testing.Slow;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GoldenTest {
    private static final Workload WORKLOAD = Checks.normal(32, 32, 1024);
    private static final Gemm PAIRWISE = Kernels.honest(FloatFormat.FP32).get("pairwise");

    @TempDir
    Path folder;

    private Session session(boolean update, String environment) {
        return new Session(
                Settings.USUAL
                        .with(Setting.GOLDEN, folder.toString())
                        .with(Setting.UPDATE, String.valueOf(update))
                        .with(Setting.ENVIRONMENT, environment),
                new Ledger());
    }

    private Entry golden(boolean update, Gemm gemm, Workload workload) {
        return AccuracyCheck.run(session(update, ""), Checks.subject(gemm, FP32), Handles.open(workload))
                .golden();
    }

    private Entry record(Gemm gemm) {
        return golden(true, gemm, WORKLOAD);
    }

    private Entry compare(Gemm gemm) {
        return golden(false, gemm, WORKLOAD);
    }

    private Path baselines() {
        return folder.resolve("mine.golden");
    }

    @Test
    void a_missing_golden_fails_with_the_command_and_writes_nothing() {
        assertThat(
                compare(PAIRWISE).toString(),
                allOf(
                        containsString("there is no golden"),
                        containsString("record it: again fp32 normal-32x32x1024 -Dgemmguard.update=true")));
        assertThat(Disk.list(folder, ""), empty());
    }

    @Test
    void an_update_shows_what_changed_and_then_the_result_matches() {
        assertThat(record(PAIRWISE).fact(Fact.RECORDED), containsString("new: rms="));
        assertEquals(Status.PASSED, compare(PAIRWISE).status());
        assertEquals("", record(PAIRWISE).fact(Fact.RECORDED));
        assertThat(record(Kernels.fp32()).fact(Fact.RECORDED), matchesPattern("was rms=.*, now rms=.*"));
    }

    @Test
    void an_error_that_doubles_fails_inside_the_budget_and_an_improvement_is_reported() {
        record(PAIRWISE);
        assertThat(compare(Kernels.fp32()).findings(), hasItem(startsWith("the RMS relative error grew")));
        record(Kernels.fp32());
        assertEquals(
                Status.PASSED,
                compare(Kernels.honest(FloatFormat.FP32).get("reversed fused")).status());
        assertThat(compare(PAIRWISE).fact(Fact.WARNING), startsWith("improved"));
    }

    @Test
    void a_new_bias_fails_although_the_error_has_not_doubled() {
        record(Kernels.fp32());
        List<String> findings = compare(Kernels.withOutput(Kernels.fp32(), value -> value * (1 - 6e-7)))
                .findings();
        assertThat(
                findings, allOf(hasItem(startsWith("a new bias toward zero")), not(hasItem(containsString("grew")))));
    }

    @Test
    void a_result_over_budget_is_never_recorded() {
        assertThat(
                record(Kernels.emulated(TF32)).findings(), hasItem("the result is over budget, so it is not recorded"));
        assertFalse(Files.exists(baselines()));
    }

    private static Workload moved(double by) {
        return Checks.workload(
                WORKLOAD.name(),
                Kernels.changed(WORKLOAD.a(FP32), (i, j, p) -> true, value -> value * (1 + by * Math.sin(1e3 * value))),
                Handles.open(WORKLOAD.b(FP32)));
    }

    @Test
    void inputs_may_move_by_a_rounding_and_the_golden_still_guards() {
        record(PAIRWISE);
        assertEquals(Status.PASSED, golden(false, PAIRWISE, moved(0x1p-23)).status());
        assertEquals(Status.PASSED, golden(false, PAIRWISE, moved(0x1p-8)).status());
        assertThat(
                golden(false, Kernels.fp32(), moved(0x1p-23)).findings(),
                hasItem(startsWith("the RMS relative error grew")));
    }

    @Test
    void other_inputs_or_another_reference_fail() {
        record(PAIRWISE);
        assertThat(
                golden(false, PAIRWISE, moved(3)).findings(),
                hasItem(startsWith("the inputs are not the ones recorded")));
        Disk.write(baselines(), Disk.read(baselines()).replaceFirst("reference=[^,]*", "reference=1.5"));
        assertThat(compare(PAIRWISE).findings(), hasItem(startsWith("the reference of these inputs is not")));
    }

    private Entry named(Session session, String name, Gemm gemm, PrecisionMode mode, Workload workload) {
        return AccuracyCheck.run(
                        session,
                        Subject.of(name, Kernel.of(gemm), Handles.open(mode.declared()), Commands.NONE),
                        Handles.open(workload))
                .golden();
    }

    @Test
    void names_that_differ_in_case_or_outside_ascii_and_modes_keep_entries_of_their_own() {
        Map<String, Gemm> kernels =
                Map.of("Dense", PAIRWISE, "dense", Kernels.fp32(), "α", PAIRWISE, "β", Kernels.fp32());
        for (boolean update : List.of(true, false)) {
            Session session = session(update, "");
            kernels.forEach((name, kernel) -> List.of(
                            named(session, name, kernel, FP32, WORKLOAD), named(session, name, kernel, TF32, moved(3)))
                    .forEach(entry -> assertEquals(
                            List.of(Status.PASSED, ""), List.of(entry.status(), entry.fact(Fact.WARNING)))));
        }
        assertThat(Disk.list(folder, ".golden"), hasSize(3));
    }

    @Test
    void two_results_under_one_name_are_an_error_in_one_process_or_two_and_a_repeat_is_not() {
        Session session = session(true, "");
        named(session, "mine", PAIRWISE, FP32, WORKLOAD);
        String first = Disk.read(baselines());
        assertEquals(
                Status.PASSED, named(session, "mine", PAIRWISE, FP32, WORKLOAD).status());
        assertThat(
                Checks.error(() -> named(session, "mine", Kernels.fp32(), FP32, WORKLOAD)),
                startsWith("two different results"));
        Function<String, Session> fork = run -> new Session(session.settings.with(Setting.RUN, run), new Ledger());
        named(fork.apply("one"), "mine", PAIRWISE, FP32, WORKLOAD);
        assertThat(
                Checks.error(() -> named(fork.apply("one"), "mine", PAIRWISE, FP32, moved(3))),
                startsWith("two different results"));
        assertEquals(first, Disk.read(baselines()));
        assertThat(named(fork.apply("two"), "mine", PAIRWISE, FP32, moved(3)).fact(Fact.RECORDED), startsWith("was"));
    }

    @Test
    void results_that_differ_at_all_do_not_share_an_entry() {
        Session session = session(true, "");
        named(session, "mine", Kernels.fp32(), FP32, WORKLOAD);
        assertThat(
                Checks.error(() ->
                        named(session, "mine", Kernels.honest(FloatFormat.FP32).get("reversed fused"), FP32, WORKLOAD)),
                startsWith("two different results"));
    }

    private Entry pooled(boolean update, String label, Gemm gemm, Workload data) {
        String name = Goldens.byInputs(
                "pool",
                Snapshot.of(
                        Handles.open(data).computation(),
                        Handles.open(data).source().inputs(false)));
        return named(session(update, label), "mine", gemm, FP32, Workload.of(name, data.a(FP32), data.b(FP32)));
    }

    @Test
    void a_pooled_check_on_moved_inputs_replaces_its_line_and_a_label_gets_all_of_its_own() {
        pooled(true, "", Kernels.fp32(), WORKLOAD);
        assertThat(pooled(true, "", PAIRWISE, moved(0x1p-23)).fact(Fact.RECORDED), startsWith("was"));
        assertEquals(Status.FAILED, pooled(false, "", Kernels.fp32(), WORKLOAD).status());
        pooled(true, "other", PAIRWISE, moved(0x1p-23));
        pooled(true, "other", PAIRWISE, moved(3));
        assertEquals(
                Status.PASSED, pooled(false, "other", PAIRWISE, moved(0x1p-23)).status());
    }

    @Test
    void a_kernel_that_was_wider_stays_guarded_on_moved_inputs_and_what_chance_could_do_is_no_pass() {
        record(Kernels.honest(FloatFormat.FP64).get("pairwise"));
        assertEquals(
                Status.FAILED, golden(false, Kernels.fp32(), moved(0x1p-23)).status());
        Workload tiny = Checks.normal(1, 2, 4096);
        golden(true, Kernels.honest(FloatFormat.FP64).get("pairwise"), tiny);
        assertEquals(Status.SKIPPED, golden(false, Kernels.fp32(), tiny).status());
    }

    @Test
    void another_tool_s_snapshots_are_left_alone() {
        Disk.write(folder.resolve("help.golden"), "usage: tool");
        assertFalse(new Goldens(folder, Optional.empty(), false, Optional.empty()).hasAny());
        assertThat(session(true, "").updateSummary(List.of(record(PAIRWISE))), hasSize(2));
    }

    @Test
    void a_file_of_version_1_that_comes_back_is_read_and_never_lost() {
        record(PAIRWISE);
        String old = "gemmguard-golden 1\n"
                + Disk.read(baselines()).lines().toList().get(2).replaceFirst(" scales.*", "") + "\nend\n";
        Path path = folder.resolve("baselines/mine.txt");
        Disk.write(path, old.replace("fp32", "tf32"));
        assertEquals(
                Status.PASSED,
                named(session(false, ""), "mine", PAIRWISE, TF32, WORKLOAD).status());
        Disk.write(path, old.replaceFirst("rms=\\S+", "rms=1e-9"));
        assertThat(
                Checks.error(() -> golden(true, PAIRWISE, Checks.normal(2, 2, 2))),
                containsString("has other figures"));
        assertTrue(Files.exists(path));
    }

    @Test
    void a_renamed_subject_is_told_its_old_name() {
        record(PAIRWISE);
        assertThat(
                named(session(false, ""), "new", PAIRWISE, FP32, WORKLOAD).findings(),
                hasItem(containsString("'mine' in ")));
        assertThat(
                named(session(false, ""), "new", Kernels.fp32(), FP32, WORKLOAD).findings(),
                not(hasItem(containsString("renamed"))));
    }

    @Test
    void a_change_of_arithmetic_fails() {
        Function<Gemm, Baseline> probed = gemm -> Baseline.ofArithmetic(
                "tf32", "probe", Prober.measure(Kernel.of(gemm), Handles.open(Shape.of(8, 8, 32))));
        assertTrue(new Goldens(folder, Optional.empty(), true, Optional.empty())
                .check("mine", probed.apply(Kernels.emulated(TF32)))
                .change()
                .isPresent());
        assertThat(
                Checks.texts(new Goldens(folder, Optional.empty(), false, Optional.empty())
                        .check("mine", probed.apply(Kernels.rounding(TF32)))
                        .findings()),
                hasItem(startsWith("the measured arithmetic changed")));
    }

    @Test
    void a_labelled_baseline_wins_and_the_unlabelled_one_serves_other_labels() {
        record(PAIRWISE);
        BiFunction<Boolean, String, Status> sequential = (update, label) -> AccuracyCheck.run(
                        session(update, label), Checks.subject(Kernels.fp32(), FP32), Handles.open(WORKLOAD))
                .golden()
                .status();
        assertEquals(
                List.of(Status.PASSED, Status.PASSED, Status.FAILED, Status.FAILED),
                List.of(
                        sequential.apply(true, "old cpu"),
                        sequential.apply(false, "old cpu"),
                        sequential.apply(false, "other"),
                        sequential.apply(false, "")));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            (?m)^fp32 | <<<<<<< HEAD;fp32  | mine.golden:3: damaged golden file: it holds an unresolved merge conflict
            golden 2  | golden 3           | mine.golden:1: format version 3 is newer
            \\nend\\n | ;                  | it is cut short
            rms=\\d   | rms=x              | mine.golden:3: damaged golden file: 'x.
            (?s).+    | ``                 | mine.golden:1: damaged golden file: it is cut short
            (?s).+    | hello              | it must start with 'gemmguard-golden 2'
            """)
    void a_damaged_file_is_a_clear_error_and_is_never_overwritten(String pattern, String replacement, String message) {
        record(PAIRWISE);
        String damaged = Disk.read(baselines()).replaceFirst(pattern, replacement.replace(';', '\n'));
        Disk.write(baselines(), damaged);
        assertThat(Checks.error(() -> compare(PAIRWISE)), containsString(message));
        assertThat(Checks.error(() -> record(Kernels.fp32())), containsString(message));
        assertEquals(damaged.strip(), Disk.read(baselines()).strip());
    }

    @Test
    void survives_a_byte_order_mark_and_windows_line_ends() {
        record(PAIRWISE);
        Disk.list(folder, ".golden")
                .forEach(file -> Disk.write(file, "\ufeff" + Disk.read(file).replace("\n", "\r\n")));
        assertEquals(Status.PASSED, compare(PAIRWISE).status());
    }

    @Test
    void any_name_stays_inside_the_folder_and_on_one_line() {
        Workload awkward = Workload.of(
                "= ../../a = b\nend <é>", Matrix.of(1, 1, new float[] {2}), Matrix.of(1, 1, new float[] {3}));
        golden(true, PAIRWISE, awkward);
        assertEquals(Status.PASSED, golden(false, PAIRWISE, awkward).status());
        assertThat(Disk.read(baselines()).lines().toList(), hasSize(4));
    }

    @Test
    void an_update_lists_the_entries_that_it_did_not_use_and_keeps_them() {
        golden(true, PAIRWISE, Checks.normal(2, 2, 2));
        assertThat(
                session(true, "").updateSummary(List.of(record(PAIRWISE))),
                hasItem(containsString("mine.golden: fp32 normal-2x2x2")));
        assertEquals(
                Status.PASSED, golden(false, PAIRWISE, Checks.normal(2, 2, 2)).status());
    }

    @Test
    @Slow
    void parallel_threads_and_processes_lose_no_update() {
        Stream.of("fp32", "fp16", "tf32")
                .parallel()
                .forEach(mode -> Exit.ofJava(
                                folder,
                                Map.of(),
                                List.of(),
                                Main.class,
                                "check",
                                "--backend",
                                "emulated-a100",
                                "--mode",
                                mode,
                                "--shape",
                                "4x4x4",
                                "--shape",
                                "5x5x5",
                                "--golden",
                                ".",
                                "--update")
                        .expect(0));
        assertEquals(
                3 * 11 + 1,
                Disk.read(folder.resolve("emulated-a100.golden"))
                        .lines()
                        .filter(line -> line.contains(" = "))
                        .count());
    }
}
