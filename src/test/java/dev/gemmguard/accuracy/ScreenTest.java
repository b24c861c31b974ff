package dev.gemmguard.accuracy;

import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.FP64;
import static dev.gemmguard.precision.PrecisionMode.FP8_E4M3;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.empty;
import static org.hamcrest.Matchers.greaterThan;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.lessThan;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import dev.gemmguard.accuracy.internal.Expectation;
import dev.gemmguard.accuracy.internal.budget.Metrics;
import dev.gemmguard.accuracy.internal.reference.Float64Product;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.accuracy.internal.verdict.Judgement;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class ScreenTest {
    private static final Workload WORKLOAD = Checks.normal(300, 280, 128);
    private static final Dense A = Handles.open(WORKLOAD.a(FP32));
    private static final Dense B = Handles.open(WORKLOAD.b(FP32));
    private static final Dense RIGHT =
            Handles.open(Kernels.fp32().multiply(Handles.wrap(Matrix.class, A), Handles.wrap(Matrix.class, B)));
    private static final Tolerance USUAL = Checks.tolerance("default", FP32);

    @Test
    void agrees_with_the_full_check_on_planted_faults_anywhere() {
        Expectation screen = Checks.screening(A, B);
        Expectation full = Checks.full(A, B);
        double smallest =
                screen.judge(RIGHT, Handles.open(FP32.declared()), USUAL).smallestCaught();
        assertThat(smallest, allOf(greaterThan(0.0), lessThan(1e-3)));
        Dense tf32 = Handles.open(
                Kernels.emulated(TF32).multiply(Handles.wrap(Matrix.class, A), Handles.wrap(Matrix.class, B)));
        Random random = new Random(1);
        for (int trial = 0; trial < 40; trial++) {
            int row = random.nextInt(300);
            int column = random.nextInt(280);
            Kernels.Where one = (i, j, p) -> i == row && j == column;
            Dense result = switch (trial % 5) {
                case 0 -> Kernels.changed(Handles.wrap(Matrix.class, RIGHT), one, value -> value + 1.05 * smallest);
                case 1 -> Kernels.changed(Handles.wrap(Matrix.class, RIGHT), one, value -> Double.NaN);
                case 2 ->
                    Dense.generate(
                            300,
                            280,
                            false,
                            (i, j) -> (i / 4 == row / 4 && j / 4 == column / 4 ? tf32 : RIGHT).get(i, j));
                // Errors that cancel in plain row and column sums.
                case 3 ->
                    Dense.generate(
                            300,
                            280,
                            false,
                            (i, j) -> RIGHT.get(i, j)
                                    + (i / 2 == row / 2 && j / 2 == column / 2 ? 1 - 2 * ((i + j) % 2) : 0));
                default -> Kernels.changed(Handles.wrap(Matrix.class, RIGHT), one, value -> Math.nextUp((float) value));
            };
            assertEquals(
                    trial % 5 == 4,
                    full.judge(result, Handles.open(FP32.declared()), USUAL).hasNoFinding(),
                    "full, trial " + trial);
            assertEquals(
                    trial % 5 == 4,
                    screen.judge(result, Handles.open(FP32.declared()), USUAL).hasNoFinding(),
                    "screened, trial " + trial);
        }
    }

    @Test
    void a_huge_error_cannot_raise_its_own_limit() {
        Workload deep = Checks.normal(70, 70, 16384);
        Dense a = Handles.open(deep.a(FP32));
        Dense b = Handles.open(deep.b(FP32));
        int unsampled = IntStream.range(0, 70)
                .filter(line -> Arrays.binarySearch(Spread.indices(70, 64), line) < 0)
                .findFirst()
                .orElseThrow();
        Dense result = Kernels.changed(
                Kernels.fp32().multiply(Handles.wrap(Matrix.class, a), Handles.wrap(Matrix.class, b)),
                (i, j, p) -> i == unsampled && j == unsampled,
                value -> 1e30);
        assertFalse(Checks.screening(a, b)
                .judge(result, Handles.open(FP8_E4M3.declared()), Checks.tolerance("default", FP8_E4M3))
                .hasNoFinding());
    }

    @Test
    void says_that_it_screened_and_where_the_fault_is() {
        assertThat(
                Checks.screening(A, B)
                        .judge(RIGHT, Handles.open(FP32.declared()), USUAL)
                        .notes()
                        .get(0),
                allOf(startsWith("screened:"), containsString("a single error of"), containsString("4096 elements")));
        Judgement wrong = Checks.screening(A, B)
                .judge(
                        Kernels.changed(
                                Handles.wrap(Matrix.class, RIGHT),
                                (i, j, p) -> i == 151 && j == 77,
                                value -> value + 1),
                        Handles.open(FP32.declared()),
                        USUAL);
        assertEquals(
                List.of(151, 77),
                List.of(wrong.metrics().worstRow(), wrong.metrics().worstColumn()));
        assertThat(Checks.failure(wrong).diagnosis().lines(), hasItem(containsString("in row 151 and column 77")));
        assertEquals(
                Optional.of(Presets.TF32),
                Checks.failure(Checks.screening(A, B)
                                .judge(
                                        Handles.open(Kernels.emulated(TF32)
                                                .multiply(
                                                        Handles.wrap(Matrix.class, A), Handles.wrap(Matrix.class, B))),
                                        Handles.open(FP32.declared()),
                                        USUAL))
                        .diagnosis()
                        .looksLike());
    }

    @ParameterizedTest
    @EnumSource(names = {"FP64", "FP32", "TF32", "BF16_OUT16", "FP8_E4M3"})
    void passes_honest_results_even_when_every_line_looks_suspect(PrecisionMode mode) {
        for (Values values : Values.values()) {
            Workload workload = Workload.of(values, Shape.of(90, 70, 300));
            for (DoubleUnaryOperator data : List.<DoubleUnaryOperator>of(value -> value, value -> 0.3)) {
                Dense a = Handles.open(workload.a(mode)).map(mode == FP64, data);
                Dense b = Handles.open(workload.b(mode)).map(mode == FP64, data);
                assertThat(
                        Checks.texts(Checks.screening(a, b)
                                .judge(
                                        Handles.open(Kernels.emulated(mode)
                                                .multiply(
                                                        Handles.wrap(Matrix.class, a), Handles.wrap(Matrix.class, b))),
                                        Handles.open(mode.declared()),
                                        Checks.tolerance("default", mode))
                                .findings()),
                        empty());
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"1x1x1", "70x1x300", "9x14x67", "5x15x3", "300x530x131"})
    void the_fast_float64_kernel_has_ejml_s_bits(String shape) {
        for (Values values : Values.values()) {
            Workload workload = Workload.of(values, Operation.parse(shape));
            Dense a = Handles.open(workload.a(FP64));
            Dense b = Handles.open(workload.b(FP64));
            assertArrayEquals(Float64Product.ejml(a, b), Float64Product.blocked(a, b));
        }
    }

    @Test
    void results_do_not_depend_on_the_number_of_threads() throws Exception {
        List<Metrics> results = new ArrayList<>();
        for (int threads : new int[] {1, 5}) {
            ExecutorService pool = new java.util.concurrent.ForkJoinPool(threads);
            results.add(pool.submit(() -> Checks.full(A, B)
                            .judge(RIGHT, Handles.open(FP32.declared()), USUAL)
                            .metrics())
                    .get());
            pool.shutdown();
        }
        assertEquals(results.get(0), results.get(1));
    }
}
