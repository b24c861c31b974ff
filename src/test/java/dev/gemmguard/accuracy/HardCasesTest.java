package dev.gemmguard.accuracy;

import static dev.gemmguard.precision.PrecisionMode.BF16;
import static dev.gemmguard.precision.PrecisionMode.BF16_OUT16;
import static dev.gemmguard.precision.PrecisionMode.FP16_ACC16;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.FP64;
import static dev.gemmguard.precision.PrecisionMode.FP8_E4M3;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.empty;
import static org.hamcrest.Matchers.greaterThan;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.gemmguard.Status;
import dev.gemmguard.accuracy.internal.Expectation;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.config.Limits;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Batch;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.scoreboard.Scoreboard;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.suite.internal.check.Subject;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.testing.Slow;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.DoubleUnaryOperator;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.ejml.dense.row.CommonOps_FDRM;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Data and faults on which a tolerance alone gives the wrong verdict. */
class HardCasesTest {
    private static Dense random(int rows, int columns, int seed, ToDoubleFunction<Random> value) {
        Random random = new Random(seed * 7919L);
        return Dense.generate(rows, columns, false, (row, column) -> value.applyAsDouble(random));
    }

    /** From the three tensors alone. */
    private static Entry compare(Gemm gemm, Object mode, Workload workload) {
        return AccuracyCheck.of(
                        Checks.session(),
                        Subject.recorded("mine", Recipe.parse(mode.toString()), Commands.NONE),
                        Handles.open(workload),
                        Handles.open(gemm.multiply(workload.a(FP32), workload.b(FP32))))
                .entry();
    }

    @Test
    @Slow
    void a_sample_of_the_scoreboard_has_no_false_alarm() {
        assertThat(Scoreboard.falseAlarms(102), empty());
    }

    @Test
    void lanes_that_collect_one_sign_are_honest() {
        Workload hadamard = Checks.workload(
                "hadamard",
                Dense.generate(64, 4096, false, (row, p) -> 1 - 2 * (Integer.bitCount(row & p) % 2)),
                random(4096, 1, 1, random -> 1 + random.nextDouble()));
        Kernels.honest(FloatFormat.FP32)
                .forEach((order, gemm) -> assertEquals(
                        Status.PASSED, compare(gemm, FP32, hadamard).status(), order));
    }

    @Test
    void a_chain_that_rounds_its_terms_as_tf32_would_is_not_called_tf32() {
        Random random = new Random(3);
        Workload workload = Checks.workload(
                "large first",
                Dense.generate(64, 2048, false, (row, p) -> p == 0 ? 8192 : 1 + random.nextDouble()),
                random(2048, 2, 1, unused -> 1));
        assertEquals(Status.PASSED, compare(Kernels.fp32(), FP32, workload).status());
    }

    @ParameterizedTest
    @CsvSource({
        "bf16,bf16-out16",
        "tf32,fp16-acc16",
        "fp32+b=bf16,bf16",
        "tf32,tf32+round=zero",
        "fp16-out16,fp16-acc16"
    })
    void coarser_arithmetic_inside_the_budget_is_named_from_the_tensors(String declared, String ran) {
        Entry entry =
                compare(Backends.gemm("emulated-a100", DeclaredMode.parse(ran)), declared, Checks.normal(64, 64, 64));
        assertEquals(
                List.of(Status.FAILED, ran), List.of(entry.status(), entry.fact(Fact.DECLARATION)), entry::toString);
    }

    @Test
    void one_last_place_in_an_operand_earns_no_allowance() {
        Dense nearlyBf16 =
                random(32, 32, 1, random -> Math.nextUp((float) FloatFormat.BF16.round(random.nextGaussian())));
        assertThat(
                compare(
                                Kernels.emulated(BF16_OUT16),
                                BF16,
                                Checks.workload("nearly", nearlyBf16, nearlyBf16.transposed()))
                        .figure(Figure.BUDGET_USED),
                greaterThan(5.0));
    }

    @Test
    void a_kernel_with_weights_of_its_own_is_not_failed_by_the_probe() {
        Dense weights = random(14336, 4, 2, random -> FloatFormat.BF16.round(random.nextDouble()));
        Workload workload = Checks.workload("decode", random(1, 14336, 1, Random::nextDouble), weights);
        for (Gemm gemm : List.of(
                Kernels.ieee(Recipe.parse("fp32+b=bf16")),
                (a, b) -> Kernels.fp32().multiply(a, Handles.wrap(Matrix.class, weights)))) {
            assertEquals(Status.PASSED, Checks.check(gemm, FP32, workload).status());
        }
        assertEquals(
                Status.FAILED,
                Checks.check(Kernels.rounding(TF32), FP32, workload).status());
    }

    @Test
    void a_profile_can_turn_the_probe_off_with_a_reason() {
        AtomicInteger calls = new AtomicInteger();
        Gemm counted = (a, b) -> {
            calls.incrementAndGet();
            return Kernels.fp32().multiply(a, b);
        };
        Session session = Checks.session();
        Entry entry = AccuracyCheck.run(
                        session.withProfile(session.profile.with(Handles.open(
                                Limits.because("it has side effects").probe(false)))),
                        Checks.subject(counted, FP32),
                        Handles.open(Workload.of(Values.POSITIVE, Shape.of(8, 8, 16384))))
                .entry();
        assertEquals(1, calls.get());
        assertThat(entry.notes(), hasItem(containsString("side effects")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"64x64x256", "4096x1x256", "batch:64x8x8x256"})
    void a_bias_is_found_however_the_elements_are_arranged(String shape) {
        Operation operation = Operation.parse(shape);
        Gemm shrinking =
                operation.loweredOnto(Kernels.withOutput(Backends.gemm("ejml", FP64), value -> value * (1 - 8e-7)));
        assertThat(
                compare(shrinking, FP32, Workload.of(Values.NORMAL, operation)).findings(),
                hasItem(startsWith("the results are biased toward zero")));
    }

    @Test
    @Slow
    void a_large_batch_passes_strict_and_one_bad_entry_does_not_hide_in_it() {
        Operation batch = Operation.parse("batch:512x64x64x128");
        Session strict = Checks.session(Setting.PROFILE, "strict");
        Case workload = Handles.open(Workload.of(Values.NORMAL, batch));
        Gemm right = batch.loweredOnto(Kernels.fp32());
        assertThat(
                AccuracyCheck.run(strict, Checks.subject(right, FP32), workload)
                        .entry()
                        .findings(),
                empty());
        Random random = new Random(1);
        Gemm noisy = Kernels.changed(
                right, (row, column, p) -> row / 64 == 77, value -> value + (random.nextBoolean() ? 8e-6 : -8e-6));
        assertThat(
                AccuracyCheck.run(strict, Checks.subject(noisy, FP32), workload)
                        .entry()
                        .findings(),
                hasItem(startsWith("the RMS error of batch entry 77")));
    }

    @Test
    void one_entry_of_nan_does_not_excuse_the_others() {
        Batch batch = Batch.of(3, Shape.of(8, 8, 8));
        Workload drawn = Workload.of(Values.NORMAL, batch);
        Workload workload = Workload.of(
                "nan",
                batch,
                Handles.wrap(
                        Matrix.class, Kernels.changed(drawn.a(FP32), (row, column, p) -> row < 8, value -> Double.NaN)),
                drawn.b(FP32));
        assertEquals(
                List.of(Status.PASSED, Status.FAILED),
                Stream.of(FP32, TF32)
                        .map(ran -> compare(batch.loweredOnto(Kernels.emulated(ran)), FP32, workload)
                                .status())
                        .toList());
    }

    @ParameterizedTest
    @EnumSource(names = {"TF32", "BF16", "FP8_E5M2", "FP16_ACC16"})
    @Slow
    void zeros_and_the_negated_result_never_pass(PrecisionMode mode) {
        for (Workload workload : List.of(
                Workload.of(Values.POSITIVE, Shape.of(8, 8, 16384)),
                Workload.of(Values.CANCELLING, Shape.of(64, 64, 64)),
                Checks.normal(8, 8, 8))) {
            for (double factor : new double[] {0, -1}) {
                Entry entry =
                        compare(Kernels.withOutput(Kernels.rounding(mode), value -> factor * value), mode, workload);
                assertTrue(
                        entry.status() != Status.PASSED
                                || (mode == FP16_ACC16 && workload.name().startsWith("cancelling")),
                        entry::toString);
            }
        }
    }

    @Test
    void where_honest_arithmetic_has_no_correct_bit_the_case_is_undecided() {
        Entry entry = compare(
                Kernels.emulated(FP8_E4M3),
                FP8_E4M3,
                Checks.workload(
                        "underflows",
                        random(16, 256, 1, Random::nextGaussian),
                        random(256, 16, 2, random -> 2e-4 * random.nextGaussian())));
        assertEquals(Outcome.UNDECIDED, entry.outcome());
        assertThat(entry.notes().get(0), containsString("no correct bit"));
    }

    private static Gemm withoutTail(Gemm gemm, int count) {
        return (a, b) -> gemm.multiply(
                Handles.wrap(
                        Matrix.class, Kernels.changed(a, (row, p, unused) -> p >= a.columns() - count, value -> 0)),
                b);
    }

    @Test
    void a_dropped_tail_does_not_hide_in_a_tensor_core_s_drift() {
        Workload mean = Checks.workload(
                "mean",
                random(16, 16384, 1, unused -> 0x1p-14),
                random(16384, 16, 2, random -> 3 + random.nextDouble()));
        assertThat(
                compare(withoutTail(Kernels.rounding(BF16), 16), BF16, mean).findings(),
                hasItem(containsString("leaves out the last 16 terms")));
    }

    @Test
    void a_path_that_forgets_to_clear_c_fails() {
        Gemm forgetful = Gemm.ofEjmlFloats((a, b, c) -> {
            if (a.numCols > 256) {
                CommonOps_FDRM.multAdd(a, b, c);
            } else {
                CommonOps_FDRM.mult(a, b, c);
            }
        });
        assertThat(
                Checks.check(forgetful, FP32, Checks.normal(8, 8, 512)).findings(),
                hasItem(containsString("read before being written")));
    }

    @TestFactory
    Stream<DynamicTest> each_common_fault_is_named() {
        DoubleUnaryOperator flush = value -> Math.abs(value) < Float.MIN_NORMAL ? 0 : value;
        UnaryOperator<Matrix> int8 = matrix -> {
            double step =
                    DoubleStream.of(matrix.toDoubles()).map(Math::abs).max().orElseThrow() / 127;
            return Handles.wrap(Matrix.class, Handles.open(matrix).map(false, value -> Math.rint(value / step) * step));
        };
        Map<String, Gemm> faults = Map.of(
                "bf16-out16+acc=bf16, with an accumulator of 8 bits", Kernels.ieee(Recipe.parse("bf16-out16+acc=bf16")),
                "No cause was found",
                        Kernels.inOrder(
                                Recipe.parse("bf16-out16"),
                                Kernels.honest(FloatFormat.BF16).get("2 lanes")),
                "subnormal values flushed", Kernels.withInputs(Kernels.fp32(), flush, flush),
                "It looks like fp32+in=int8/tensor", (a, b) -> Kernels.fp32().multiply(int8.apply(a), int8.apply(b)),
                "B read as if transposed",
                        (a, b) -> Kernels.fp32()
                                .multiply(
                                        a,
                                        Handles.wrap(
                                                Matrix.class,
                                                Handles.open(b)
                                                        .reshaped(b.columns(), b.rows())
                                                        .transposed())),
                "leaves out the last 44 terms of 300", withoutTail(Kernels.fp32(), 44),
                "a missing or extra bias: each column",
                        Kernels.floats((a, b, row, column) ->
                                Kernels.chain(FloatFormat.FP32, true, a, b, 0, a.length, 1) + Math.sin(column + 1.0)),
                "a wrong overall scale, of 0.125", Kernels.withOutput(Kernels.fp32(), value -> value / 8));
        Workload subnormal = Checks.workload(
                "subnormal",
                random(24, 300, 1, random -> 5e-38 * random.nextGaussian()),
                random(300, 20, 2, random -> 1e6 * random.nextGaussian()));
        return faults.entrySet().stream()
                .map(fault -> dynamicTest(
                        fault.getKey(),
                        () -> assertThat(
                                compare(
                                                fault.getValue(),
                                                FP32,
                                                fault.getKey().startsWith("subnormal")
                                                        ? subnormal
                                                        : Checks.normal(24, 20, 300))
                                        .diagnosis(),
                                hasItem(containsString(fault.getKey())))));
    }

    @Test
    void effective_bits_are_minus_the_logarithm_of_the_rms_relative_error() {
        Entry entry =
                compare(Kernels.emulated(BF16_OUT16), BF16_OUT16, Workload.of(Values.POSITIVE, Shape.of(16, 16, 64)));
        assertEquals(
                -Math.log(entry.figure(Figure.RMS_RELATIVE)) / Math.log(2), entry.figure(Figure.EFFECTIVE_BITS), 1e-12);
    }

    @TestFactory
    Stream<DynamicTest> the_screen_has_no_blind_spot_near_the_size_of_the_values() {
        Dense a = random(300, 128, 1, Random::nextGaussian);
        Dense b = random(128, 280, 2, Random::nextGaussian);
        Dense loudA =
                Kernels.changed(Handles.wrap(Matrix.class, a), (row, column, p) -> row == 7, value -> 1e3 * value);
        Dense loudB =
                Kernels.changed(Handles.wrap(Matrix.class, b), (row, column, p) -> column == 7, value -> 1e3 * value);
        Set<Integer> sampled = Stream.of(300, 280)
                .flatMap(size -> IntStream.of(Spread.indices(size, 64)).boxed())
                .collect(Collectors.toSet());
        Kernels.Where tile = (row, column, p) -> row / 8 == 20 && column / 8 == 20 && !sampled.contains(row);
        return Stream.of(BF16, BF16_OUT16, FP8_E4M3, FP32)
                .map(mode -> dynamicTest(mode.toString(), () -> {
                    Matrix left = Handles.wrap(Matrix.class, mode == FP32 ? loudA : a);
                    Matrix right = Handles.wrap(Matrix.class, mode == FP32 ? loudB : b);
                    Matrix result = Kernels.emulated(mode).multiply(left, right);
                    Matrix tf32 = Kernels.emulated(TF32).multiply(left, right);
                    Dense faulty = Dense.generate(
                            300,
                            280,
                            false,
                            (row, column) -> !tile.at(row, column, 0)
                                    ? result.get(row, column)
                                    : mode == FP32 ? tf32.get(row, column) : 0);
                    Expectation screen = Checks.screening(Handles.open(left), Handles.open(right));
                    assertEquals(
                            List.of(true, false),
                            Stream.of(Handles.open(result), faulty)
                                    .map(each -> screen.judge(
                                                    each,
                                                    Handles.open(mode.declared()),
                                                    Checks.tolerance("default", mode))
                                            .hasNoFinding())
                                    .toList());
                }));
    }
}
