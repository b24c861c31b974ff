package dev.gemmguard.report;

import static dev.gemmguard.precision.PrecisionMode.BF16;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.greaterThan;
import static org.hamcrest.Matchers.lessThan;
import static org.hamcrest.Matchers.not;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.Status;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Json;
import dev.gemmguard.internal.Text;
import dev.gemmguard.junit.internal.Build;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.report.internal.FailureGroup;
import dev.gemmguard.report.internal.Gpus;
import dev.gemmguard.report.internal.Hints;
import dev.gemmguard.report.internal.ReportFolder;
import dev.gemmguard.report.internal.Run;
import dev.gemmguard.report.internal.RunJson;
import dev.gemmguard.report.internal.TextReport;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.suite.Study;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import dev.gemmguard.suite.internal.check.ProbeCheck;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.suite.internal.check.Subject;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Exit;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.testing.Shared;
import dev.gemmguard.testing.Slow;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReportTest {
    @TempDir
    Path folder;

    private static Run run(Gemm gemm) {
        Session session = Checks.session();
        Stream.of(16, 256)
                .forEach(k ->
                        AccuracyCheck.run(session, Checks.subject(gemm, FP32), Handles.open(Checks.normal(16, 16, k))));
        return Run.of(session.settings, session.ledger);
    }

    @Test
    void a_saved_run_opens_whole() {
        Run run = run(Kernels.emulated(TF32));
        new ReportFolder(folder).write(run, List.of());
        assertEquals(run, RunJson.read(folder.resolve("run.json")));
    }

    @Test
    void a_skipped_probe_is_not_shown_as_passed_and_a_cut_list_says_so() {
        List<Entry> entries = new ArrayList<>(IntStream.range(0, 53)
                .mapToObj(index -> new Entry.Builder(Kind.CONTRACT, "mine" + index, "", "sizes")
                        .finding(Finding.Cause.CONTRACT.says("bad"))
                        .build())
                .toList());
        entries.add(ProbeCheck.audit(
                Checks.subject(Kernels.fp32(), FP32),
                Kernel.of(Kernels.fp32()),
                List.of(),
                Handles.open(Shape.of(8, 8, 8))));
        new ReportFolder(folder).write(Run.of(Settings.USUAL, List.of(), entries), List.of());
        assertThat(
                Disk.read(folder.resolve("report.html")),
                allOf(containsString(">skipped</td>"), not(containsString(">passed</td>"))));
        assertThat(Disk.read(folder.resolve("error-budget.md")), containsString("and 3 more in run.json"));
    }

    @Test
    void a_newer_or_damaged_run_is_a_clear_error() {
        Path file = folder.resolve("run.json");
        String saved = Json.write(RunJson.of(run(Kernels.fp32())));
        Map.of(
                        saved.replace("\"version\" : 1", "\"version\" : 2"),
                        "format version 2 is newer",
                        saved.substring(0, 500),
                        "not valid JSON",
                        saved.replace("\"budget\"", "7"),
                        "damaged",
                        "[]",
                        "not a gemmguard-run file")
                .forEach((text, message) -> {
                    Disk.write(file, text);
                    assertThat(
                            Checks.error(() -> RunJson.read(file)),
                            allOf(containsString("run.json"), containsString(message)));
                });
    }

    @Test
    void forks_of_one_run_add_up_and_an_earlier_run_is_dropped() {
        Disk.write(folder.resolve("parts/mine.json"), "someone else's");
        new ReportFolder(folder).publish("monday", run(Kernels.emulated(TF32)));
        assertEquals(
                "2 passed, 2 failed, 0 skipped",
                new ReportFolder(folder).publish("monday", run(Kernels.fp32())).counts());
        ReportFolder reports = new ReportFolder(folder);
        reports.begin("tuesday");
        assertTrue(Files.exists(folder.resolve("parts/mine.json")));
        assertFalse(Files.exists(folder.resolve("report.html")));
        assertEquals(
                "2 passed, 0 failed, 0 skipped",
                reports.publish("tuesday", run(Kernels.fp32())).counts());
    }

    @Test
    void a_fork_that_dies_fails_the_run() {
        new ReportFolder(folder).begin("monday");
        assertEquals(
                Status.FAILED,
                new ReportFolder(folder).publish("monday", run(Kernels.fp32())).status());
    }

    @Test
    void a_test_that_ran_again_counts_once() {
        new ReportFolder(folder)
                .publish("monday", run(Kernels.emulated(TF32)), Set.of("one", "two"), List.of("one", "two"));
        assertEquals(
                "2 passed, 1 failed, 0 skipped",
                new ReportFolder(folder)
                        .publish("monday", run(Kernels.fp32()), Set.of("two"), List.of("two", "two"))
                        .counts());
    }

    @Test
    void both_plugins_of_a_build_share_a_run_and_a_daemon_s_next_build_does_not() {
        for (boolean daemon : new boolean[] {false, true}) {
            String process = "maven " + daemon;
            String first = new Build(process, daemon, "surefire", "1").runId(folder);
            assertEquals(first, new Build(process, daemon, "surefire", "1").runId(folder));
            assertEquals(first, new Build(process, daemon, "failsafe", "2").runId(folder));
            assertEquals(!daemon, first.equals(new Build(process, daemon, "surefire", "3").runId(folder)));
            assertNotEquals(first, new Build("another", daemon, "surefire", "1").runId(folder));
        }
    }

    @Test
    void only_the_switches_that_fit_are_given() {
        Function<String, String> advice = ran -> String.join(
                "\n",
                Hints.advice(List.of(Checks.check(
                        Backends.gemm("emulated-h100", DeclaredMode.parse(ran)), FP32, Checks.normal(16, 16, 256)))));
        assertThat(
                advice.apply("tf32"), allOf(containsString("NVIDIA_TF32_OVERRIDE=0"), not(containsString("autocast"))));
        assertThat(
                advice.apply("fp16-acc16"),
                allOf(containsString("allow_fp16_accumulation"), not(containsString("NVIDIA_TF32_OVERRIDE=0"))));
        assertThat(advice.apply("bf16-out16+partials=bf16"), containsString("allow_bf16_reduced_precision_reduction"));
        assertEquals("", advice.apply("fp32+b=bf16"));
    }

    @Test
    void a_gpu_is_ruled_out_only_for_own_code_on_a_machine_without_one_and_for_results_from_a_cpu() {
        Supplier<Entry.Builder> entry = () -> new Entry.Builder(Kind.BUDGET, "mine", "fp32", "case");
        assertFalse(Gpus.mayHaveRun(entry.get().build(), false));
        assertTrue(Gpus.mayHaveRun(entry.get().build(), true));
        assertTrue(Gpus.mayHaveRun(entry.get().from(Provenance.HANDED_IN).build(), false));
        assertFalse(Gpus.mayHaveRun(entry.get().fact(Fact.DEVICE, Fact.CPU).build(), true));
    }

    @Test
    void a_case_without_a_cause_is_not_counted_under_that_of_another() {
        Entry named = Checks.check(Kernels.rounding(TF32), FP32, Checks.normal(16, 16, 64));
        Entry unknown = Checks.check(
                Kernels.withOutput(Kernels.fp32(), value -> value + Math.sin(1000 * value)),
                FP32,
                Checks.normal(8, 8, 64));
        assertEquals(
                "[declared fp32, ran tf32 (1 case of mine), budget of mine: over budget (1 case)]",
                FailureGroup.of(List.of(named, unknown)).toString());
    }

    @Test
    void a_ratio_to_nothing_is_not_given_as_a_figure() {
        assertEquals(
                List.of("2.50 times", "countless times", "countless times"),
                Stream.of(2.5, 8.5e38, Double.POSITIVE_INFINITY)
                        .map(Text::times)
                        .toList());
    }

    @Test
    void the_markdown_gives_each_override_with_its_reason() {
        Disk.write(folder.resolve("p.toml"), "[[override]]\nreason = \"slow *sum*\"\nmin-k = 8\nrms-headroom = 3\n");
        Session session = Checks.session(Setting.PROFILE, folder.resolve("p.toml"));
        AccuracyCheck.run(session, Checks.subject(Kernels.fp32(), FP32), Handles.open(Checks.normal(16, 16, 16)));
        new ReportFolder(folder).write(Run.of(session.settings, session.ledger), List.of());
        assertThat(
                Disk.read(folder.resolve("error-budget.md")),
                allOf(
                        containsString("| p | every mode, k from 8 | rms-headroom = 3 | slow \\*sum\\* |"),
                        containsString("| fp32 | mine | hardware |")));
    }

    @Test
    @Slow
    void the_page_opens_in_a_browser_with_no_network() {
        Optional<Path> browser = Shared.program("chromium", "google-chrome");
        Shared.require(browser.isPresent(), "there is no Chromium to open the report in");
        new ReportFolder(folder).write(run(Kernels.emulated(TF32)), List.of());
        assertFalse(Pattern.compile("<(script|link|img)[^>]*(src|href)=")
                .matcher(Disk.read(folder.resolve("report.html")))
                .find());
        List<String> command = new ArrayList<>(List.of(
                browser.get().toString(),
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--user-data-dir=" + folder.resolve("browser"),
                "--dump-dom",
                folder.resolve("report.html").toUri().toString()));
        // Chromium refuses to start as root with its sandbox on.
        if (System.getProperty("user.name").equals("root")) {
            command.add("--no-sandbox");
        }
        String page = Exit.of(folder, Map.of(), command).expect(0).out();
        assertTrue(page.contains("<body data-ready=\"true\">"), "the script did not finish");
        assertThat(
                page.indexOf("<b>declared fp32, ran tf32</b>"),
                allOf(greaterThan(0), lessThan(page.indexOf("<h2>Error budget"))));
    }

    @Test
    void one_flag_is_one_finding_across_tests_and_another_fault_is_another() {
        Session session = Checks.session();
        Workload.standard()
                .forEach(workload -> AccuracyCheck.run(
                                session, Checks.subject(Kernels.rounding(TF32), FP32), Handles.open(workload))
                        .golden());
        session.record(ProbeCheck.run(
                Subject.of("other test", Kernel.of(Kernels.rounding(TF32)), Presets.FP32, Commands.NONE),
                Lowering.plain(8, 8, 8)));
        Stream.of(16, 64)
                .forEach(k -> AccuracyCheck.run(
                        session,
                        Checks.subject(Kernels.withOutput(Kernels.fp32(), value -> value * (1 + 1.0 / k)), FP32),
                        Handles.open(Checks.normal(8, 8, k))));
        assertEquals(
                "[declared fp32, ran tf32 (51 cases of mine, other test), a wrong overall scale (2 cases of mine)]",
                FailureGroup.of(session.ledger.entries()).toString());
        assertEquals(
                2,
                TextReport.of(Run.of(session.settings, session.ledger), false)
                        .lines()
                        .filter(line -> line.startsWith("FAILED: "))
                        .count());
    }

    @Test
    void a_studys_table_is_in_both_reports_and_in_the_saved_run() {
        Run run;
        try (Scope scope = Scope.ofRun(() -> Settings.USUAL)) {
            Matrix third = Matrix.of(1, 1, new float[] {1f / 3});
            Study.of(
                            "<ninth>",
                            (gemm, seed) ->
                                    Map.of("value", gemm.multiply(third, third).get(0, 0)))
                    .atMost("value", 0.1112)
                    .run(Backends.named("emulated-a100"), FP32, BF16);
            run = Run.of(Settings.USUAL, Ledger.of(scope));
        }
        new ReportFolder(folder).write(run, List.of());
        assertEquals(run, RunJson.read(folder.resolve("run.json")));
        assertThat(
                Disk.read(folder.resolve("report.html")),
                allOf(containsString("Study: &lt;ninth&gt; on emulated-a100"), containsString("NOT MET")));
        assertThat(
                Disk.read(folder.resolve("error-budget.md")),
                allOf(containsString("Study: \\<ninth\\> on"), containsString("| bf16 | value | 0.1115 |")));
    }
}
