package dev.gemmguard.accuracy;

import static dev.gemmguard.precision.PrecisionMode.FP32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.empty;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.instanceOf;
import static org.hamcrest.Matchers.not;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.accuracy.internal.Oracles;
import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.fingerprint.Fingerprint;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.accuracy.internal.verdict.Judge;
import dev.gemmguard.accuracy.internal.verdict.Judgement;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Batch;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.testing.Slow;
import java.util.List;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Where the judge's steps meet: the range, the fingerprint, the parts and the probe. */
class JudgeTest {
    private static final Tolerance DEFAULT = Checks.tolerance("default", FP32);
    private static final Gemm CHAIN = Kernels.ieee(Presets.FP32);

    private static Dense product(Gemm gemm, Dense a, Dense b) {
        return Handles.open(gemm.multiply(Handles.wrap(Matrix.class, a), Handles.wrap(Matrix.class, b)));
    }

    private static Dense filled(int rows, int columns, double value) {
        return Dense.generate(rows, columns, false, (row, column) -> value);
    }

    private static List<String> findings(Judgement judgement) {
        return Checks.texts(judgement.findings());
    }

    /** A batch of square results, whose operands are normal until they are changed. */
    private record Entries(Batch batch, Dense a, Dense b) {
        static Entries normal(int count, int side, int depth) {
            Batch batch = Batch.of(count, Shape.of(side, side, depth));
            Workload drawn = Workload.of(Values.NORMAL, batch);
            return new Entries(batch, Handles.open(drawn.a(FP32)), Handles.open(drawn.b(FP32)));
        }

        Entries withA(Kernels.Where where, DoubleUnaryOperator change) {
            return new Entries(batch, Kernels.changed(Handles.wrap(Matrix.class, a), where, change), b);
        }

        /** Equal terms round alike, so an honest chain's errors pile up. */
        Entries withHardFirst(int count) {
            return new Entries(
                    batch,
                    withA((row, column, p) -> row < count * b.columns(), value -> 0.1).a,
                    Kernels.changed(
                            Handles.wrap(Matrix.class, b), (row, column, p) -> row < count * a.columns(), value -> 1));
        }

        Oracle oracle() {
            return Oracles.of(List.of(a, b), Window.all(Handles.open(batch)));
        }

        Dense honest() {
            return product(batch.loweredOnto(CHAIN), a, b);
        }

        /** Each element of one entry is off by more than the RMS limit, and by less than its own. */
        Dense withNoiseIn(int entry) {
            Dense honest = honest();
            Budget budget = new Budget(oracle(), Presets.FP32, DEFAULT, honest);
            double scales = 1.5 * DEFAULT.get(Limit.RMS_HEADROOM);
            Random random = new Random(1);
            double[] values = honest.toDoubles();
            for (int at = 0; at < values.length; at++) {
                if (budget.window.part(at) == entry && budget.isLive(at)) {
                    values[at] = budget.values[at]
                            + (random.nextBoolean() ? scales : -scales) * budget.scale(at) * budget.unit;
                }
            }
            return Dense.wrap(honest.rows(), honest.columns(), values).stored(false);
        }

        Judgement judge(Dense result) {
            return Judge.judge(oracle(), result, Presets.FP32, DEFAULT);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"fp16", "fp8-e5m2", "fp8-e4m3"})
    void zeros_do_not_pass_beside_an_input_that_is_out_of_range(String mode) {
        Workload cancelling = Workload.of(Values.CANCELLING, Shape.of(64, 64, 64));
        Matrix left = cancelling.a(FP32);
        Matrix right = cancelling.b(FP32);
        Dense a = Dense.generate(64, 65, false, (row, p) -> p < 64 ? left.get(row, p) : row == 1 ? 1e5 : 0);
        Dense b = Dense.generate(65, 64, false, (p, column) -> p < 64 ? right.get(p, column) : 0);
        Judgement judgement = Checks.full(a, b).judge(filled(64, 64, 0), Recipe.parse(mode), DEFAULT);
        assertThat(judgement.verdict(), not(instanceOf(Judgement.Passed.class)));
    }

    @ParameterizedTest
    @CsvSource({"tf32x3,64", "bf16x9,64", "tf32x3,4096", "bf16x9,4096"})
    void a_coarser_split_fails_where_only_the_kernel_can_show_it(String declared, int k) {
        Workload workload = Workload.of(Values.POSITIVE, Shape.of(1, 2, k));
        Entry honest = Checks.check(Backends.gemm("emulated-h100", DeclaredMode.parse(declared)), declared, workload);
        assertEquals(Outcome.PASSED, honest.outcome(), honest::toString);
        Entry entry = Checks.check(Backends.gemm("emulated-h100", DeclaredMode.parse("bf16x3")), declared, workload);
        assertThat(entry.toString(), entry.findings(), hasItem(startsWith("declared " + declared + ", ran bf16x3")));
    }

    @Test
    void a_split_changes_only_the_results_that_it_cannot_compute() {
        Recipe declared = Recipe.parse("bf16x9");
        Recipe split = Recipe.parse("bf16x3");
        assertTrue(fingerprintOfValuesIn(FloatFormat.FP32, declared).isChangedBy(split, declared));
        assertFalse(fingerprintOfValuesIn(FloatFormat.BF16, declared).isChangedBy(split, declared));
        // Two terms hold these values, but the product of the low terms is dropped. A single tf32 term loses nothing.
        Fingerprint ofTf32 = fingerprintOfValuesIn(FloatFormat.TF32, declared);
        assertTrue(ofTf32.isChangedBy(split, declared));
        assertFalse(ofTf32.isChangedBy(Presets.TF32, declared));
    }

    private static Fingerprint fingerprintOfValuesIn(FloatFormat format, Recipe mode) {
        Workload workload = Checks.normal(8, 8, 64);
        Dense a = Handles.open(workload.a(FP32)).map(false, format::round);
        Dense b = Handles.open(workload.b(FP32)).map(false, format::round);
        return Checks.full(a, b).judge(product(CHAIN, a, b), mode, DEFAULT).fingerprint();
    }

    @Test
    void an_entry_with_hard_data_does_not_hide_a_faulty_one() {
        Entries entries = Entries.normal(32, 16, 1024).withHardFirst(1);
        assertThat(entries.judge(entries.honest()).verdict(), instanceOf(Judgement.Passed.class));
        assertThat(
                findings(entries.judge(entries.withNoiseIn(5))), hasItem(startsWith("the RMS error of batch entry 5")));
    }

    @Test
    @Slow
    void more_hard_entries_than_are_replayed_leave_the_result_undecided() {
        Entries entries = Entries.normal(1025, 16, 256).withHardFirst(1025);
        assertThat(
                entries.judge(entries.honest()).verdict().toString(),
                allOf(startsWith("Undecided"), containsString("1025 parts")));
    }

    @Test
    void padding_does_not_hide_a_faulty_entry() {
        Entries entries =
                Entries.normal(16, 64, 64).withA((row, column, p) -> row / 64 == 5 && row % 64 >= 8, value -> 0);
        assertThat(entries.judge(entries.honest()).verdict(), instanceOf(Judgement.Passed.class));
        assertThat(
                findings(entries.judge(entries.withNoiseIn(5))), hasItem(startsWith("the RMS error of batch entry 5")));
    }

    @Test
    void an_entry_that_rightly_saturates_does_not_fail_the_batch() {
        Entries entries = Entries.normal(8, 16, 64).withA((row, column, p) -> row < 16, value -> 1024 * value);
        Recipe mode = Presets.FP32.withOutput(FloatFormat.E4M3);
        double largest = mode.output().max();
        Dense saturated =
                entries.honest().map(false, value -> mode.output().round(Math.max(-largest, Math.min(largest, value))));
        assertThat(findings(Judge.judge(entries.oracle(), saturated, mode, DEFAULT)), empty());
    }

    @Test
    void rows_that_rightly_overflow_pass_the_screen_as_they_pass_a_full_check() {
        Workload workload = Checks.normal(128, 128, 64);
        Dense a = Kernels.changed(workload.a(FP32), (row, column, p) -> row == 7, value -> Math.copySign(60000, value));
        Dense b = Handles.open(workload.b(FP32));
        Dense result = product(Kernels.ieee(Presets.FP16_OUT16), a, b);
        assertThat(findings(Checks.full(a, b).judge(result, Presets.FP16_OUT16, DEFAULT)), empty());
        assertThat(findings(Checks.screening(a, b).judge(result, Presets.FP16_OUT16, DEFAULT)), empty());
    }

    @ParameterizedTest
    @CsvSource({
        "fp16-out16,the output ends",
        "fp16-acc16,the output ends",
        "fp16+acc=fp16,the accumulator ends",
        "bf16-out16+acc=fp16,the accumulator ends",
        "fp16+partials=fp16,the partial sums end",
        "fp16-out16+partials=bf16,the output ends"
    })
    void a_result_out_of_range_names_the_step_with_the_least_range(String mode, String words) {
        Judgement judgement = Checks.full(filled(4, 4, 200), filled(4, 4, 200))
                .judge(filled(4, 4, Double.NaN), Recipe.parse(mode), DEFAULT);
        assertThat(findings(judgement), hasItem(containsString(words + " at 65504")));
    }

    @Test
    void a_result_over_its_limits_claims_nothing_of_honest_kernels() {
        Workload workload = Checks.normal(8, 8, 64);
        Judgement judgement = Checks.judge(Kernels.withOutput(CHAIN, value -> 0), FP32, workload);
        assertThat(
                judgement.fingerprint().found().orElseThrow().text(),
                allOf(containsString("reproduces 64 sampled elements"), not(containsString("honest"))));
    }
}
