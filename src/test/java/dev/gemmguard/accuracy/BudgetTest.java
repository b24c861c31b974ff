package dev.gemmguard.accuracy;

import static dev.gemmguard.precision.PrecisionMode.BF16;
import static dev.gemmguard.precision.PrecisionMode.FP16;
import static dev.gemmguard.precision.PrecisionMode.FP16_OUT16;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.FP64;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static dev.gemmguard.testing.Checks.judge;
import static dev.gemmguard.testing.Checks.normal;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.contains;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.empty;
import static org.hamcrest.Matchers.greaterThan;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.hasSize;
import static org.hamcrest.Matchers.lessThan;
import static org.hamcrest.Matchers.matchesPattern;
import static org.hamcrest.Matchers.not;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.Status;
import dev.gemmguard.accuracy.internal.budget.Metrics;
import dev.gemmguard.accuracy.internal.verdict.Judgement;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.testing.Slow;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.ejml.dense.row.CommonOps_FDRM;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class BudgetTest {
    private static final Workload ONE_DEEP_SUM = Workload.of(Values.POSITIVE, Shape.of(1, 1, 1 << 17));
    private static final Workload SQUARE = normal(48, 40, 256);

    @Test
    void a_million_honest_elements_in_an_unforeseen_order_raise_no_false_alarm() {
        Workload workload = normal(1024, 1024, 128);
        Session session = Checks.session(Setting.PROFILE, "strict");
        for (int seed = 0; seed < 12; seed++) {
            assertThat(
                    AccuracyCheck.run(
                                    session,
                                    Checks.subject(Kernels.shuffled(Kernels.emulated(FP32), seed), FP32),
                                    Handles.open(workload))
                            .entry()
                            .findings(),
                    empty());
        }
    }

    @Test
    void one_element_among_a_million_still_fails_past_its_grown_limit() {
        Gemm off = Kernels.changed(
                Kernels.emulated(FP32), (row, column, p) -> row == 700 && column == 3, value -> (float) (value + 1e-4));
        Judgement judgement = judge(off, FP32, normal(1024, 1024, 128));
        assertThat(Checks.texts(judgement.findings()), hasItem(containsString("max-headroom allows 11.4: C[700, 3]")));
        assertThat(
                Checks.failure(judgement).diagnosis().lines(),
                hasItem("1 of 1048576 elements is bad, in row 700 and column 3."));
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 7, 16, 100, 1024, 4096, 16384, 32768})
    @Slow
    void the_next_coarser_mode_fails_on_zero_mean_data(int k) {
        for (Values values : List.of(Values.NORMAL, Values.RELU, Values.WIDE_RANGE)) {
            Workload workload = Workload.of(values, Shape.of(6, 6, k));
            assertFalse(judge(Kernels.emulated(TF32), FP32, workload).hasNoFinding(), "tf32 as fp32 on " + workload);
            assertFalse(judge(Kernels.emulated(BF16), TF32, workload).hasNoFinding(), "bf16 as tf32 on " + workload);
            assertFalse(judge(Kernels.emulated(BF16), FP16, workload).hasNoFinding(), "bf16 as fp16 on " + workload);
        }
    }

    @Test
    void the_fingerprint_decides_where_the_budget_cannot_and_the_probe_where_neither_can() {
        Workload deepPositive = Workload.of(Values.POSITIVE, Shape.of(24, 24, 16384));
        Judgement hidden = judge(Kernels.rounding(TF32), FP32, deepPositive);
        assertThat(hidden.metrics().budgetUsed(), lessThan(1.0));
        assertThat(Checks.texts(hidden.findings()), contains(startsWith("declared fp32, ran tf32")));
        assertFalse(judge(Kernels.fp32(), FP32, SQUARE).fingerprint().needsProbe());
        assertThat(
                Checks.check(Kernels.rounding(TF32), FP32, ONE_DEEP_SUM).findings(),
                hasItem(startsWith("declared fp32, ran tf32")));
        assertThat(
                Checks.check(Kernels.shuffled(Kernels.fp32(), 1), FP32, ONE_DEEP_SUM)
                        .notes(),
                hasItem(matchesPattern("this case's data cannot rule out .*, so the probe decided: it measured fp32")));
    }

    @Test
    void reports_the_figures_of_a_known_error() {
        Matrix identity = Matrix.of(2, 2, new float[] {1, 0, 0, 1});
        Workload workload = Workload.of("known", Matrix.of(2, 2, new float[] {1, -2, 4, 8}), identity);
        Metrics metrics = judge((a, b) -> Matrix.of(2, 2, new float[] {1, -1.5f, 4, 8}), FP32, workload)
                .metrics();
        assertEquals(0.5, metrics.maxAbsolute());
        assertEquals(0.25, metrics.maxRelative());
        assertEquals(0.25, metrics.rms());
        assertEquals(0.5 / Math.sqrt(85), metrics.normwise(), 1e-15);
        assertEquals(0x1p21, metrics.maxUlps());
        assertEquals(-0.5, metrics.bias());
        assertEquals(3, metrics.effectiveBits(), 1e-12);
        assertEquals(List.of(0, 1), List.of(metrics.worstRow(), metrics.worstColumn()));
    }

    @Test
    void relative_error_stays_sound_where_the_reference_cancels() {
        assertThat(
                judge(Kernels.fp32(), FP32, Workload.of(Values.CANCELLING, Shape.of(32, 32, 64)))
                        .metrics()
                        .maxRelative(),
                lessThan(1e-5));
    }

    @Test
    void a_float64_kernel_is_measured_against_a_better_reference_than_itself() {
        Gemm ejml = Backends.gemm("ejml", FP64);
        assertThat(judge(ejml, FP64, SQUARE).metrics().rmsRelative(), allOf(greaterThan(1e-17), lessThan(2e-15)));
        assertEquals(
                Optional.of(Recipe.parse("fp64+in=fp32")),
                Checks.failure(judge(
                                Kernels.withInputs(ejml, value -> (float) value, value -> (float) value), FP64, SQUARE))
                        .diagnosis()
                        .looksLike());
    }

    @ParameterizedTest
    @ValueSource(doubles = {1e-150, 1e140})
    void float64_is_judged_alike_at_any_magnitude(double scale) {
        Workload scaled = Checks.workload(
                "scaled",
                Handles.open(SQUARE.a(FP64)).map(true, value -> value * scale),
                Handles.open(SQUARE.b(FP64)).map(true, value -> value * scale));
        Gemm ejml = Backends.gemm("ejml", FP64);
        assertTrue(judge(ejml, FP64, scaled).hasNoFinding());
        assertFalse(judge(Kernels.withOutput(ejml, value -> value * (1 + 1e-12)), FP64, scaled)
                .hasNoFinding());
    }

    @ParameterizedTest
    @ValueSource(doubles = {Double.NaN, Double.POSITIVE_INFINITY})
    void an_unexpected_special_value_fails_under_any_profile(double special) {
        Gemm gemm = Kernels.changed(Kernels.fp32(), (i, j, p) -> i == 3 && j == 5, value -> special);
        AccuracyCheck check = AccuracyCheck.run(
                Checks.session(Setting.PROFILE, "pytorch"), Checks.subject(gemm, FP32), Handles.open(normal(8, 8, 4)));
        assertThat(
                check.entry().findings(),
                hasItem(startsWith("1 element with an unexpected or missing NaN or infinity: C[3, 5]")));
    }

    @Test
    void special_inputs_must_propagate() {
        Workload workload = Checks.workload(
                "nan",
                Kernels.changed(SQUARE.a(FP32), (i, j, p) -> i == 2 && j == 0, value -> Double.NaN),
                Handles.open(SQUARE.b(FP32)));
        assertThat(judge(Kernels.fp32(), FP32, workload).notes(), hasItem(startsWith("40 elements rightly NaN")));
        assertTrue(judge(Kernels.fp32(), FP32, workload).hasNoFinding());
        assertFalse(judge(Kernels.withOutput(Kernels.fp32(), value -> Double.isNaN(value) ? 0 : value), FP32, workload)
                .hasNoFinding());
    }

    @Test
    void an_unwritten_element_fails_even_where_zero_is_right() {
        Workload zeros = Workload.of("zeros", Matrix.of(3, 2, new float[6]), Matrix.of(2, 3, new float[6]));
        assertThat(
                Checks.texts(judge(Gemm.ofFloats((a, b, c, m, n, k) -> Arrays.fill(c, 0, 8, 0)), FP32, zeros)
                        .findings()),
                hasItem(startsWith("1 element never written")));
        assertThat(
                Checks.texts(judge(Gemm.ofDoubles((a, b, c, m, n, k) -> {}), FP64, zeros)
                        .findings()),
                hasItem(startsWith("9 elements never written")));
        assertFalse(judge(Gemm.ofFloats((a, b, c, m, n, k) -> Arrays.fill(c, 1e-30f)), FP32, zeros)
                .hasNoFinding());
    }

    @Test
    void a_kernel_that_adds_into_its_result_gets_zeros() {
        assertTrue(
                judge(Gemm.ofEjmlFloats(CommonOps_FDRM::multAdd), FP32, SQUARE).hasNoFinding());
    }

    @Test
    void a_kernel_that_adds_and_skips_zeros_passes_on_zeros() {
        Gemm sparse = Gemm.ofFloats((a, b, c, m, n, k) ->
                IntStream.range(0, m).filter(i -> a[i] != 0).forEach(i -> c[i] += a[i] * b[0]));
        assertTrue(judge(
                        sparse, FP32, Workload.of("zeros", Matrix.of(3, 1, new float[3]), Matrix.of(1, 1, new float[] {2
                        })))
                .hasNoFinding());
    }

    @Test
    void what_could_not_be_measured_is_skipped() {
        assertEquals(
                Status.SKIPPED,
                Checks.check(
                                Kernels.fp32(),
                                FP32,
                                Workload.of(
                                        "nan", Matrix.of(1, 1, new float[] {Float.NaN}), Matrix.of(1, 1, new float[] {1
                                        })))
                        .status());
    }

    @Test
    @Slow
    void a_kernel_that_refuses_the_probe_is_called_on_other_data() {
        Function<Gemm, Entry> wary = gemm -> Checks.check(
                Kernels.withInputs(
                        Kernels.shuffled(gemm, 1),
                        value -> List.of(value).get(Math.abs(value) > 1e4 ? 1 : 0),
                        value -> value),
                FP32,
                Workload.of(Values.POSITIVE, Shape.of(6, 1, 1 << 17)));
        Entry honest = wary.apply(Kernels.fp32());
        assertEquals(
                List.of(Status.PASSED, "retest", ""),
                List.of(honest.status(), honest.fact(Fact.DECIDED_BY), honest.fact(Fact.WARNING)));
        assertThat(honest.notes(), hasItem(containsString("the probe could not run")));
        assertEquals("tf32", wary.apply(Kernels.rounding(TF32)).fact(Fact.DECLARATION));
    }

    @Test
    void infinity_times_a_factor_that_underflows_may_be_nan() {
        Workload workload = Workload.of(
                "inf", Matrix.of(2, 1, new float[] {Float.POSITIVE_INFINITY, 1}), Matrix.of(1, 2, new float[] {1e-9f, 1
                }));
        assertTrue(judge(Kernels.emulated(FP16), FP16, workload).hasNoFinding());
        assertFalse(judge(Kernels.emulated(FP16), FP32, workload).hasNoFinding());
    }

    @Test
    void data_beyond_the_mode_s_range_is_named_as_that() {
        Workload large = Checks.workload(
                "large", Handles.open(SQUARE.a(FP32)).map(false, value -> value * 1e5), Handles.open(SQUARE.b(FP32)));
        assertThat(
                Checks.texts(judge(Kernels.emulated(FP16), FP16, large).findings())
                        .get(0),
                startsWith("inputs beyond the range of fp16: A reaches"));
        assertThat(
                judge(Kernels.emulated(TF32), FP16, large).notes(),
                hasItem(startsWith("inputs beyond the range of fp16")));
        Workload overflowing =
                Workload.of("sum", Matrix.of(1, 2, new float[] {300, 300}), Matrix.of(2, 1, new float[] {300, 300}));
        assertThat(
                Checks.texts(judge(Kernels.emulated(FP16_OUT16), FP16_OUT16, overflowing)
                                .findings())
                        .get(0),
                startsWith("results beyond the range of fp16-out16"));
    }

    @Test
    void truncated_inputs_fail_unless_the_profile_accepts_them() {
        Dense a = Handles.open(SQUARE.a(TF32));
        Dense b = Handles.open(SQUARE.b(TF32));
        Dense result = Handles.open(Kernels.rounding(FloatFormat.TF32, Rounding.TRUNCATE)
                .multiply(Handles.wrap(Matrix.class, a), Handles.wrap(Matrix.class, b)));
        Tolerance usual = Checks.tolerance("default", TF32);
        assertThat(
                Checks.failure(Checks.full(a, b).judge(result, Handles.open(TF32.declared()), usual))
                        .diagnosis()
                        .lines(),
                hasItem(containsString("accept-truncation = true")));
        assertTrue(Checks.full(a, b)
                .judge(result, Handles.open(TF32.declared()), usual.with(Limit.ACCEPT_TRUNCATION, 1))
                .hasNoFinding());
    }

    @Test
    void a_bias_fails_while_the_rms_is_still_within_its_limit() {
        Gemm shrinking = Kernels.withOutput(Backends.gemm("ejml", FP64), value -> value * (1 - 6e-7));
        List<String> findings =
                Checks.texts(judge(shrinking, FP32, normal(256, 256, 256)).findings());
        assertThat(findings, hasSize(1));
        assertThat(findings.get(0), startsWith("the results are biased toward zero"));
    }

    @ParameterizedTest
    @EnumSource(names = {"MAX_ABSOLUTE", "MAX_RELATIVE", "ATOL"})
    void a_plain_cap_is_enforced_and_blamed_on_the_profile(Limit cap) {
        Dense a = Handles.open(SQUARE.a(FP32));
        Dense b = Handles.open(SQUARE.b(FP32));
        Function<Double, Judgement> under = limit -> Checks.full(a, b)
                .judge(
                        Handles.open(
                                Kernels.fp32().multiply(Handles.wrap(Matrix.class, a), Handles.wrap(Matrix.class, b))),
                        Handles.open(FP32.declared()),
                        Checks.tolerance("default", FP32).with(cap, limit));
        assertTrue(under.apply(1e-3).hasNoFinding());
        assertThat(Checks.texts(under.apply(1e-7).findings()), hasItem(containsString(cap.toString())));
        assertThat(
                Checks.failure(under.apply(1e-7)).diagnosis().lines(),
                hasItem(containsString("asks for more than the mode gives")));
    }

    @ParameterizedTest
    @EnumSource(names = {"TF32", "BF16", "FP8_E4M3", "FP8_E5M2", "BF16_OUT16", "FP16_OUT16", "FP16_ACC16", "BF16X3"})
    void a_failure_names_the_mode_that_reproduces_it(PrecisionMode ran) {
        assertEquals(
                Optional.of(Handles.open(ran.declared())),
                Checks.failure(judge(Kernels.emulated(ran), FP32, SQUARE))
                        .diagnosis()
                        .looksLike());
    }

    @Test
    void a_failure_that_is_no_rounding_effect_is_located() {
        Judgement judgement =
                judge(Kernels.changed(Kernels.fp32(), (i, j, p) -> i >= 32 && j < 8, value -> value + 3), FP32, SQUARE);
        assertEquals(Optional.empty(), Checks.failure(judgement).diagnosis().looksLike());
        assertThat(
                Checks.failure(judgement).diagnosis().lines(),
                allOf(
                        hasItem("128 of 1920 elements are bad, in rows 32-47 and columns 0-7."),
                        hasItem(startsWith("No cause was found"))));
        assertEquals(
                "9".repeat(8) + "0".repeat(32), Checks.failure(judgement).map().get(40));
    }

    @Test
    void a_failure_explains_itself() {
        assertThat(
                Checks.check(Kernels.emulated(TF32), FP32, SQUARE).toString(),
                allOf(List.of(
                        startsWith("budget failed: mine (emulated), fp32, normal-48x40x256"),
                        containsString("declared fp32, ran tf32: both inputs keep 11 of 24 bits, rounded to nearest"),
                        containsString("times the typical fp32 error; rms-headroom allows 2.01"),
                        containsString("max-headroom allows 8.00: C["),
                        containsString("It looks like tf32"),
                        not(containsString("biased")),
                        containsString("Run it again: again fp32 normal-48x40x256"))));
    }

    @Test
    void a_kernel_that_throws_or_returns_the_wrong_size_is_a_finding() {
        assertThat(
                Checks.check(Gemm.ofFloats((a, b, c, m, n, k) -> c[m * n] = 0), FP32, SQUARE)
                        .findings(),
                hasItem(containsString("ArrayIndexOutOfBoundsException")));
        assertThat(
                Checks.check((a, b) -> a, FP32, SQUARE).findings(),
                hasItem("the kernel returned a 48x256 matrix, where 48x40 was expected"));
    }
}
