package dev.gemmguard.timing;

import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.greaterThanOrEqualTo;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.lessThanOrEqualTo;
import static org.hamcrest.Matchers.not;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.Status;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.golden.internal.Baseline;
import dev.gemmguard.golden.internal.Goldens;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.result.internal.Policy;
import dev.gemmguard.suite.internal.check.TimingCheck;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.timing.internal.Race;
import dev.gemmguard.timing.internal.SizeSweep;
import dev.gemmguard.timing.internal.Timed;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TimingTest {
    private static final Shape SHAPE = Shape.of(4, 4, 4);

    private static Timed race(int seed, double jitter, double ratio, double limit) {
        SimulatedMachine machine = new SimulatedMachine(seed, jitter);
        return machine.race(SHAPE, limit)
                .run(List.of(machine.kernel(1e-3 * ratio), machine.kernel(1e-3)), Race.UNTIL_VERDICT)
                .get(0);
    }

    private static Map<Verdict, Long> verdicts(double jitter, double ratio) {
        return IntStream.range(0, 200)
                .mapToObj(seed -> race(seed, jitter, ratio, 5).verdict())
                .collect(Collectors.groupingBy(verdict -> verdict, Collectors.counting()));
    }

    @Test
    void noise_and_small_differences_are_not_called_a_win() {
        assertEquals(Map.of(Verdict.SAME, 200L), verdicts(0.05, 1));
        Map<Verdict, Long> wild = verdicts(0.3, 1);
        assertThat(
                wild.getOrDefault(Verdict.FASTER, 0L) + wild.getOrDefault(Verdict.SLOWER, 0L), lessThanOrEqualTo(1L));
        assertThat(verdicts(0.05, 0.97).toString(), not(containsString("faster")));
    }

    @Test
    void real_differences_are_found() {
        assertEquals(Map.of(Verdict.SLOWER, 200L), verdicts(0.1, 1.2));
        assertEquals(Map.of(Verdict.FASTER, 200L), verdicts(0.1, 0.5));
    }

    @Test
    void looking_again_and_again_does_not_inflate_the_error_rate() {
        // On the edge of the band, any verdict is the luck of the draw.
        assertThat(verdicts(0.1, 1.05).get(Verdict.INCONCLUSIVE), greaterThanOrEqualTo(197L));
    }

    @Test
    void running_out_of_time_is_inconclusive() {
        assertEquals(Verdict.INCONCLUSIVE, race(1, 0, 1000, 2).verdict());
    }

    @Test
    void reports_the_first_call_and_the_transfer_apart_from_a_batched_steady_state() {
        SimulatedMachine machine = new SimulatedMachine(1, 0);
        Kernel gemm = machine.kernel(shape -> 2.5e-7, 400, 1e-3);
        Timed timed =
                machine.race(SHAPE, 5).run(List.of(gemm), Race.UNTIL_VERDICT).get(0);
        assertEquals(2.5e-7, timed.median(), 1e-9);
        assertEquals(128 / 2.5e-7 * 1e-9, timed.gflops(), 0.01);
        assertEquals(1e-4, timed.firstCall(), 2e-6);
        assertEquals(1e-3, timed.overhead(), 1e-6);
    }

    @Test
    void a_sweep_finds_the_fixed_cost_and_the_size_from_which_a_kernel_pays() {
        SimulatedMachine machine = new SimulatedMachine(1, 0);
        List<Kernel> kernels = List.of(
                machine.kernel(shape -> 2e-5 + 1e-10 * Math.pow(shape.m(), 3), 1, 0),
                machine.kernel(shape -> 4e-10 * Math.pow(shape.m(), 3), 1, 0));
        SizeSweep sweep = SizeSweep.run(
                Shape.of(128, 128, 128), shape -> machine.race(shape, 5).run(kernels, Race.UNTIL_VERDICT));
        assertEquals(2e-5, sweep.fixedCost(0), 1e-7);
        assertEquals(Optional.of(Shape.of(64, 64, 64)), sweep.paysFrom(0));
    }

    @Test
    void the_default_clock_synchronises_before_and_after() {
        StringBuilder calls = new StringBuilder();
        Gemm.Prepared prepared = new Gemm.Prepared() {
            @Override
            public void run() {
                calls.append('r');
            }

            @Override
            public void synchronize() {
                calls.append('s');
            }
        };
        prepared.time(3);
        assertEquals("srrrs", calls.toString());
    }

    private static Entry held(Tolerance tolerance, double seconds, double firstCall, double limit) {
        SimulatedMachine machine = new SimulatedMachine(1, 0.02);
        List<TimingCheck> checks = TimingCheck.of(
                List.of(
                        Checks.subject(machine.kernel(shape -> seconds, firstCall, 0), TF32),
                        Checks.subject(machine.kernel(2e-3), FP32)),
                subject -> tolerance);
        List<Timed> results = TimingCheck.race(checks, machine.race(SHAPE, limit));
        return checks.get(0).describe(Handles.open(SHAPE), results.get(0), "fp32", 340);
    }

    @ParameterizedTest
    @CsvSource({"MIN_SPEEDUP,1.5,2.5", "MAX_SLOWDOWN,0.7,0.4", "MAX_MILLISECONDS,5,0.5", "MAX_FIRST_CALL,100,5"})
    void each_limit_passes_and_fails(Limit limit, double loose, double tight) {
        Tolerance usual = Checks.tolerance("default", TF32);
        assertEquals(Status.PASSED, held(usual.with(limit, loose), 1e-3, 20, 5).status());
        assertThat(
                held(usual.with(limit, tight), 1e-3, 20, 5).findings(),
                hasItem(containsString("against " + limit.spell(tight))));
    }

    private static Entry firstCallWithinFive(SimulatedMachine machine, Kernel kernel) {
        List<TimingCheck> checks = TimingCheck.of(
                List.of(Checks.subject(kernel, FP32)),
                subject -> Checks.tolerance("default", FP32).with(Limit.MAX_FIRST_CALL, 5));
        Shape shape = Shape.of(8, 16, 16);
        return checks.get(0)
                .describe(
                        Handles.open(shape),
                        TimingCheck.race(checks, machine.race(shape, 5)).get(0),
                        "itself",
                        Double.NaN);
    }

    @Test
    void tuning_by_any_of_the_sizes_never_passes_however_often_it_is_tested() {
        SimulatedMachine machine = new SimulatedMachine(1, 0);
        Set<Integer> tuned = new HashSet<>();
        Kernel kernel = machine.kernel(
                shape -> 1e-6 * shape.m() * shape.n() * shape.k() + (tuned.add(shape.k()) ? 0.1 : 0), 1, 0);
        List<Status> statuses = Stream.generate(
                        () -> firstCallWithinFive(machine, kernel).status())
                .limit(8)
                .toList();
        assertEquals(Status.FAILED, statuses.get(0));
        assertThat(statuses, not(hasItem(Status.PASSED)));
    }

    @Test
    void a_kernel_that_refuses_neighbouring_shapes_leaves_its_first_call_undecided() {
        SimulatedMachine machine = new SimulatedMachine(1, 0);
        Entry entry = firstCallWithinFive(
                machine, machine.kernel(shape -> List.of(1e-3).get(shape.m() - 8), 1, 0));
        assertEquals(Status.SKIPPED, entry.status());
        assertThat(entry.toString(), containsString("at neighbouring shapes, and there the kernel threw"));
    }

    @Test
    void a_timing_with_no_limit_is_no_pass_and_a_kernel_that_throws_is_a_finding() {
        assertEquals(
                Outcome.MEASURED_ONLY, Policy.overall(List.of(held(Checks.tolerance("default", TF32), 1e-3, 1, 5))));
        Gemm broken = (a, b) -> {
            throw new IllegalStateException("broken");
        };
        assertThat(
                TimingCheck.single(
                                Checks.session(),
                                Checks.subject(broken, FP32),
                                Optional.empty(),
                                Handles.open(SHAPE),
                                Limit.MAX_MILLISECONDS,
                                1)
                        .findings(),
                hasItem(containsString("broken")));
    }

    @Test
    void the_profile_says_whether_inconclusive_fails() {
        Tolerance rule = Checks.tolerance("default", TF32).with(Limit.MIN_SPEEDUP, 1.5);
        assertEquals(Status.SKIPPED, held(rule, 1e-3, 1, 0.01).status());
        assertEquals(
                Status.FAILED,
                held(rule.with(Limit.FAIL_INCONCLUSIVE, 1), 1e-3, 1, 0.01).status());
    }

    @Test
    void a_mode_that_loses_accuracy_and_gains_no_speed_is_flagged() {
        assertThat(
                held(Checks.tolerance("default", TF32), 2e-3, 1, 5).fact(Fact.WARNING),
                startsWith("it has 340 times the error of fp32 and gains no speed"));
    }

    @Test
    void an_emulated_card_is_never_held_to_a_speed_up() {
        Entry entry = TimingCheck.single(
                Checks.session(),
                Checks.subject(Kernels.emulated(TF32), TF32),
                Optional.of(Kernel.of(Kernels.fp32())),
                Handles.open(SHAPE),
                Limit.MIN_SPEEDUP,
                2);
        assertEquals(Status.SKIPPED, entry.status());
        assertFalse(entry.has(Figure.SPEEDUP));
    }

    @Test
    void a_golden_keeps_ratios_anywhere_and_times_only_under_a_label(@TempDir Path folder) {
        Timed recorded = race(1, 0, 0.5, 5);
        SimulatedMachine machine = new SimulatedMachine(1, 0);
        Timed slowerMachine = machine.race(SHAPE, 5)
                .run(List.of(machine.kernel(2e-3), machine.kernel(4e-3)), Race.UNTIL_VERDICT)
                .get(0);
        for (Optional<String> label : List.of(Optional.<String>empty(), Optional.of("ci"))) {
            Function<Timed, Baseline> baseline =
                    timed -> Baseline.ofSpeed(Handles.open(TF32.declared()), "time", timed, 1.5, label);
            assertTrue(new Goldens(folder, label, true, Optional.empty())
                    .check("mine", baseline.apply(recorded))
                    .change()
                    .isPresent());
            Goldens goldens = new Goldens(folder, label, false, Optional.empty());
            assertEquals(
                    label.isPresent(),
                    !Checks.texts(goldens.check("mine", baseline.apply(slowerMachine))
                                    .findings())
                            .isEmpty());
            assertThat(
                    Checks.texts(goldens.check("mine", baseline.apply(race(1, 0, 1, 5)))
                            .findings()),
                    hasItem(startsWith("the speed-up over fp32 went from 2.00 to 1.00")));
            assertThat(
                    goldens.check("mine", baseline.apply(race(1, 0, 1000, 2))).undecided(),
                    hasItem(containsString("too few samples")));
        }
    }
}
