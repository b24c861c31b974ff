package dev.gemmguard.junit;

import static dev.gemmguard.junit.GemmMatchers.computesIn;
import static dev.gemmguard.junit.GemmMatchers.matchesGolden;
import static dev.gemmguard.junit.GemmMatchers.withinBudget;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.contains;
import static org.hamcrest.Matchers.containsInAnyOrder;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.empty;
import static org.hamcrest.Matchers.endsWith;
import static org.hamcrest.Matchers.everyItem;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.hasSize;
import static org.hamcrest.Matchers.not;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.gemmguard.backend.Backends;
import dev.gemmguard.config.Limits;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.operation.internal.product.Activation;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.report.internal.Run;
import dev.gemmguard.report.internal.RunJson;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.testing.Layers;
import dev.gemmguard.testing.Slow;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.ejml.data.FMatrixRMaj;
import org.ejml.dense.row.CommonOps_FDRM;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.testkit.engine.EngineTestKit;
import org.junit.platform.testkit.engine.Events;

/** Runs users' tests, the nested classes here, as a build would. */
class JUnitFrontTest {
    @TempDir
    Path folder;

    static class UserTests {
        @GemmTest(
                modes = {FP32, TF32},
                values = Values.NORMAL,
                shapes = "16x16x64")
        void silentTf32(GemmCase gemmCase) {
            assertThat(gemmCase.run(Kernels.rounding(TF32)), withinBudget());
        }

        @GemmTest(
                values = Values.RELU,
                shapes = {"8x8x8", "batch:2x4x4x4"},
                workloads = "own")
        void guarded(GemmCase gemmCase) {
            assertThat(gemmCase.run(UserTests::multiply), allOf(withinBudget(), matchesGolden()));
        }

        @GemmTest(declared = "int8")
        void integers(GemmCase gemmCase) {
            gemmCase.run(UserTests::multiply).assertPassed();
        }

        static List<Workload> own() {
            return List.of(Workload.of(
                    "<b>mine</b> | </script>",
                    Matrix.of(1, 2, new float[] {0.1f, 0.2f}),
                    Matrix.of(2, 1, new float[] {0.3f, 0.4f})));
        }

        static void multiply(float[] a, float[] b, float[] c, int m, int n, int k) {
            CommonOps_FDRM.mult(FMatrixRMaj.wrap(m, k, a), FMatrixRMaj.wrap(k, n, b), FMatrixRMaj.wrap(m, n, c));
        }

        @GemmTest(
                declared = "fp32 + b=bf16",
                values = Values.NORMAL,
                shapes = {"16x16x64", "batch:2x8x8x32"})
        void declared(GemmCase gemmCase) {
            Gemm plain = Backends.gemm("emulated-a100", gemmCase.declared());
            gemmCase.run("lambda", plain).golden().assertPassed();
            gemmCase.run("adapter", Gemm.ofFloats(UserTests::multiply)).assertPassed();
            gemmCase.withLimits(Limits.because("five digits").maxRelative(1e-5))
                    .run("capped", plain)
                    .assertPassed();
        }

        @Test
        @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
        void onAnotherThread() {
            Operation conv = Operation.parse("conv:1x4x6x6:4x3x3");
            assertThat(conv.loweredOnto(conv.loweredOnto(Kernels.emulated(TF32))), computesIn(TF32));
        }

        @LayerTest(
                value = "linear:3x40:8,bias",
                declared = {"fp32", "tf32"})
        void layer(LayerCase layerCase) {
            assertThat(
                    layerCase.run(Layers.linear(layerCase.layer(), Presets.TF32, Activation.NONE, Layers.Fault.NONE)),
                    allOf(withinBudget(), matchesGolden()));
        }

        @Test
        void probed() {
            assertThat(Kernels.rounding(TF32), computesIn(FP32).at(Shape.of(8, 8, 32)));
        }

        @Test
        void timedEmulator() {
            assertThat(Kernels.emulated(TF32), GemmMatchers.fasterThan(Kernels.fp32(), 2));
        }

        @TestFactory
        Stream<DynamicNode> contract() {
            return GemmSuite.contract(BlasGemm.of(Kernels.changed(Kernels.fp32(), (i, j, p) -> i == 2, value -> 0.5)));
        }

        /** Reports a time without spending it, so that no verdict depends on the machine. */
        static Gemm taking(double seconds, double firstCall) {
            Set<List<Integer>> seen = ConcurrentHashMap.newKeySet();
            return new Gemm() {
                @Override
                public Matrix multiply(Matrix a, Matrix b) {
                    return a;
                }

                @Override
                public Prepared prepare(Matrix a, Matrix b) {
                    return new Prepared() {
                        @Override
                        public void run() {}

                        @Override
                        public double time(int calls) {
                            boolean isNew = seen.add(List.of(a.rows(), b.columns(), a.columns()));
                            return seconds * (calls + (isNew ? firstCall - 1 : 0));
                        }
                    };
                }
            };
        }

        @TestFactory
        Stream<DynamicTest> timed() {
            Map<String, GemmMatcher> matchers = Map.of(
                    "faster", GemmMatchers.fasterThan(taking(0.004, 1), 1.5),
                    "no slower", GemmMatchers.noSlowerThan(taking(0.002, 1), 1.2),
                    "first call", GemmMatchers.firstCallWithin(5),
                    "within", GemmMatchers.runsWithin(Duration.ofMillis(3)));
            return matchers.entrySet().stream()
                    .flatMap(matcher -> Stream.of(
                            dynamicTest(
                                    "good",
                                    () -> assertThat(
                                            taking(0.002, 1), matcher.getValue().at(Shape.of(8, 8, 8)))),
                            dynamicTest(
                                    "bad, " + matcher.getKey(),
                                    () -> assertThat(
                                            taking(0.004, 20),
                                            matcher.getValue().at(Shape.of(8, 8, 8))))));
        }

        @Test
        void ownProfile() {
            GemmGuard guard = GemmGuard.configured();
            Workload deep = Workload.of(Values.NORMAL, Shape.of(16, 16, 16384));
            assertThat(guard.check("usual", Kernels.fp32(), FP32, deep), withinBudget());
            assertThat(guard.withProfile("pytorch").check("migrating", Kernels.fp32(), FP32, deep), withinBudget());
        }

        @Test
        void twoMatchers() {
            assertThat(
                    Kernels.rounding(TF32),
                    allOf(
                            computesIn(TF32).at(Shape.of(4, 4, 8)),
                            computesIn(FP32).at(Shape.of(4, 4, 8))));
        }

        @Test
        void unknownBackend() {
            Backends.named("cublsa");
        }

        @TestFactory
        Stream<DynamicNode> suite() {
            return GemmSuite.backends("ejml");
        }
    }

    private Map<String, String> parameters(String... settings) {
        Map<String, String> parameters = new HashMap<>(Map.of(
                "gemmguard.reports",
                folder.resolve("reports").toString(),
                "gemmguard.golden",
                folder.resolve("golden").toString(),
                "gemmguard.update",
                "false"));
        Arrays.stream(settings)
                .forEach(setting -> parameters.put(setting.replaceFirst("=.*", ""), setting.replaceFirst(".*?=", "")));
        return parameters;
    }

    private Events run(String method, String... settings) {
        Map<String, String> parameters = parameters(settings);
        // The test kit loads no listeners, so this does what the listener would.
        try (Scope unused = Scope.ofRun(
                () -> Settings.from(key -> Optional.ofNullable(parameters.get(key)), parameters.keySet()))) {
            java.lang.reflect.Method test = Arrays.stream(UserTests.class.getDeclaredMethods())
                    .filter(each -> each.getName().equals(method))
                    .findFirst()
                    .orElseThrow();
            return EngineTestKit.engine("junit-jupiter")
                    .selectors(DiscoverySelectors.selectMethod(UserTests.class, test))
                    .configurationParameters(parameters)
                    .execute()
                    .allEvents();
        }
    }

    @Test
    void int8_is_sent_to_the_annotation_that_gives_codes() {
        assertThat(
                messages(run("integers").failed()),
                contains(containsString("Use @LayerTest(value = \"linear,x=int8/row")));
    }

    private static List<String> messages(Events events) {
        return events.stream()
                .map(event -> event.getTestDescriptor().getDisplayName() + ": "
                        + event.getRequiredPayload(TestExecutionResult.class)
                                .getThrowable()
                                .orElseThrow()
                                .getMessage())
                .toList();
    }

    @Test
    void a_bad_kernel_turns_its_case_red_with_the_command_to_run_it_again() {
        List<String> failures = messages(run("silentTf32").failed());
        assertThat(failures, hasSize(1));
        assertThat(
                failures.get(0),
                allOf(
                        startsWith("fp32 normal-16x16x64: "),
                        containsString("declared fp32, ran tf32"),
                        containsString(
                                "mvn test -Dtest='JUnitFrontTest$UserTests#silentTf32' -Dgemmguard.mode=fp32 -Dgemmguard.case=normal-16x16x64")));
        assertThat(messages(run("silentTf32", "gemmguard.mode=tf32").failed()), empty());
    }

    @Test
    void a_mode_with_keys_has_goldens_and_limits_set_in_code() {
        List<String> failures =
                messages(run("declared", "gemmguard.update=true").failed());
        assertThat(failures, hasSize(2));
        assertThat(
                failures.get(0),
                allOf(
                        containsString("capped (emulated), fp32+b=bf16"),
                        containsString("max-relative allows 1.00e-05"),
                        containsString("five digits"),
                        containsString("-Dgemmguard.mode=fp32+b=bf16")));
        assertThat(
                Disk.read(folder.resolve("golden/lambda.golden")),
                containsString("fp32+b=bf16 normal-16x16x64 = rms="));
    }

    @Test
    void a_layer_has_cases_and_goldens() {
        for (String update : List.of("true", "false")) {
            List<String> failures =
                    messages(run("layer", "gemmguard.update=" + update).failed());
            assertThat(failures, hasSize(5));
            assertThat(failures, everyItem(allOf(startsWith("fp32 "), containsString("declared fp32, ran tf32"))));
            assertThat(failures.get(0), containsString("#layer' -Dgemmguard.mode=fp32 -Dgemmguard.case="));
        }
    }

    @Test
    void a_matcher_checks_anew_in_each_assertion() {
        Gemm[] inner = {Kernels.fp32()};
        Gemm gemm = (a, b) -> inner[0].multiply(a, b);
        try (Scope unused = Scope.ofRun(() -> Settings.USUAL)) {
            org.hamcrest.Matcher<Gemm> matcher = computesIn(FP32).at(Shape.of(4, 4, 8));
            for (PrecisionMode mode : List.of(FP32, TF32, FP32)) {
                inner[0] = Kernels.emulated(mode);
                assertEquals(mode == FP32, matcher.matches(gemm));
            }
        }
    }

    @Test
    void under_gradle_the_command_is_gradle_s() {
        System.setProperty("org.gradle.test.worker", "1");
        try {
            assertThat(
                    messages(run("silentTf32").failed()),
                    hasItem(
                            containsString(
                                    "gradle test --tests 'dev.gemmguard.junit.JUnitFrontTest$UserTests.silentTf32' -Dgemmguard.mode=fp32")));
        } finally {
            System.clearProperty("org.gradle.test.worker");
        }
    }

    @Test
    void goldens_fail_until_they_are_recorded() {
        assertEquals(
                1,
                messages(run("guarded").failed()).stream()
                        .filter(message -> message.contains("#guarded' -Dgemmguard.update=true"))
                        .count());
        assertEquals(3, run("guarded", "gemmguard.update=").failed().count());
        assertThat(messages(run("guarded", "gemmguard.update=true").failed()), empty());
        assertThat(messages(run("guarded").failed()), empty());
    }

    @Test
    void matchers_fail_or_abort_but_never_pass_what_they_did_not_check() {
        assertThat(
                messages(run("probed").failed()),
                hasItem(allOf(
                        containsString("computes in fp32 at 8x8x32"),
                        containsString(
                                "declared fp32, ran tf32: both inputs keep 11 of 24 bits, rounded to nearest"))));
        assertThat(messages(run("timedEmulator").aborted()), hasItem(containsString("says nothing about the card")));
    }

    @Test
    @Slow
    void each_timing_matcher_passes_a_good_kernel_and_fails_a_bad_one() {
        Events events = run("timed");
        assertThat(messages(events.aborted()), empty());
        assertThat(
                messages(events.failed()),
                containsInAnyOrder(
                        allOf(startsWith("bad, faster"), containsString("the speed-up over the other kernel is 1.00")),
                        allOf(startsWith("bad, no slower"), containsString("it takes 2.00")),
                        allOf(startsWith("bad, first call"), containsString("takes 20.0 times a steady one")),
                        allOf(startsWith("bad, within"), containsString("a call takes 4.00 ms"))));
    }

    @Test
    void one_check_can_use_another_profile() {
        assertThat(
                messages(run("ownProfile").failed()),
                contains(allOf(containsString("migrating"), containsString("atol + rtol"))));
    }

    @Test
    void ready_made_tests_show_failures_and_skips() {
        Events contract = run("contract");
        assertThat(messages(contract.failed()), hasItem(containsString("Contract.of(gemm).replay(\"3x1x1,NN")));
        assertEquals(10, contract.aborted().count());
        assertEquals(
                2,
                messages(run("suite", "gemmguard.case=normal-64x64x64").failed()).stream()
                        .filter(message -> message.contains("there is no golden"))
                        .count());
    }

    @Test
    void a_case_that_no_test_has_fails_and_another_test_s_is_skipped() {
        assertThat(
                messages(run("silentTf32", "gemmguard.case=normal-16x16x46").failed()),
                hasItem(containsString("did you mean 'normal-16x16x64'?")));
        assertThat(
                messages(run("suite", "gemmguard.case=nonesuch").failed()), hasItem(containsString("selects nothing")));
        assertThat(messages(run("silentTf32", "gemmguard.case=relu-8x8x8").failed()), empty());
    }

    @Test
    void a_misspelt_or_bad_setting_fails() {
        assertThat(
                messages(run("probed", "gemmguard.udpate=true").failed()),
                hasItem(containsString("did you mean 'gemmguard.update'?")));
        assertThat(
                messages(run("guarded", "gemmguard.full=yes").failed()),
                hasItem(containsString("gemmguard.full must be true or false")));
    }

    @Test
    void parallel_tests_give_one_report_in_which_users_text_stays_text() {
        // The listener prints this inner run's planted failures, which would read as the build's own.
        PrintStream console = System.out;
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        System.setOut(new PrintStream(printed, true, UTF_8));
        try {
            LauncherFactory.create()
                    .execute(LauncherDiscoveryRequestBuilder.request()
                            .selectors(DiscoverySelectors.selectClass(UserTests.class))
                            .configurationParameters(parameters(
                                    "junit.jupiter.execution.parallel.enabled=true",
                                    "junit.jupiter.execution.parallel.mode.default=concurrent",
                                    "gemmguard.backend=emulated-v100",
                                    "gemmguard.mode=fp32"))
                            .build());
        } finally {
            System.setOut(console);
        }
        assertThat(printed.toString(UTF_8), containsString("GemmGuard found: declared fp32, ran tf32 ("));
        Run run = RunJson.read(folder.resolve("reports/run.json"));
        assertEquals(1 + 3 + 2 + 27 + 5, run.of(Kind.BUDGET).size());
        assertThat(
                run.of(Kind.PROBE).stream().map(Entry::title).toList(),
                hasItem(endsWith("onAnotherThread (emulated), tf32, probe-conv:1x4x6x6:4x3x3")));
        assertEquals(
                1,
                run.of(Kind.PROBE).stream()
                        .filter(entry -> entry.subject().endsWith("UserTests.probed"))
                        .count());
        assertEquals(
                2,
                run.of(Kind.PROBE).stream()
                        .filter(entry -> entry.subject().endsWith("twoMatchers"))
                        .count());
        assertThat(
                run.of(Kind.AVAILABILITY).toString(),
                containsString("UserTests.unknownBackend\n  - it could not finish: unknown back end"));
        assertThat(
                Disk.read(folder.resolve("reports/report.html")),
                allOf(
                        containsString("&lt;b&gt;mine"),
                        not(containsString("<b>mine")),
                        not(containsString("| </script>"))));
        assertThat(Disk.read(folder.resolve("reports/error-budget.md")), not(containsString("<b>mine")));
    }
}
