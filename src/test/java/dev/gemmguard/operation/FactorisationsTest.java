package dev.gemmguard.operation;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.greaterThan;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.Status;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.table.LayerParser;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.testing.Checks;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.ejml.data.FMatrixRMaj;
import org.ejml.dense.row.CommonOps_FDRM;
import org.ejml.dense.row.factory.DecompositionFactory_FDRM;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FactorisationsTest {
    private static FMatrixRMaj wrap(float[] values, int rows) {
        return FMatrixRMaj.wrap(rows, values.length / rows, values);
    }

    /** EJML's float32 routines. */
    private static void ejml(String method, int rows, List<float[]> arrays) {
        FMatrixRMaj a = wrap(arrays.get(0).clone(), rows);
        FMatrixRMaj second = wrap(arrays.get(1), rows);
        switch (method) {
            case "solve" -> CommonOps_FDRM.solve(a, second, wrap(arrays.get(2), rows));
            case "inverse" -> CommonOps_FDRM.invert(a, second);
            case "cholesky" -> {
                var cholesky = DecompositionFactory_FDRM.chol(rows, true);
                assertTrue(cholesky.decompose(a));
                cholesky.getT(second);
            }
            case "lu" -> {
                var lu = DecompositionFactory_FDRM.lu(rows, rows);
                lu.decompose(a);
                CommonOps_FDRM.multTransA(lu.getRowPivot(null), lu.getLower(null), second);
                lu.getUpper(wrap(arrays.get(2), rows));
            }
            default -> {
                var qr = DecompositionFactory_FDRM.qr(rows, a.numCols);
                qr.decompose(a);
                qr.getQ(second, true);
                qr.getR(wrap(arrays.get(2), a.numCols), true);
            }
        }
    }

    private static Entry check(LayerInputs inputs, String mode, Consumer<List<float[]>> kernel) {
        return Checks.run(inputs, mode, LayerKernel.ofArrays(kernel)).get(0);
    }

    private static LayerInputs normal(String layer) {
        return Layer.parse(layer).seeded("normal", 0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"solve", "solve,positive-definite", "inverse", "lu", "cholesky", "qr"})
    void ejml_passes_however_ill_conditioned_and_fails_on_tf32_operands(String layer) {
        for (Case standard : LayerParser.standardCases(layer)) {
            LayerInputs inputs = Handles.wrap(LayerInputs.class, standard);
            Consumer<List<float[]>> honest =
                    arrays -> ejml(layer.split(",", -1)[0], inputs.layer().inputSizes(0)[0], arrays);
            Entry entry = check(inputs, "fp32", honest);
            assertEquals(Status.PASSED, entry.status(), entry.toString());
            assertThat(
                    entry.figure(Figure.CONDITION_NUMBER),
                    greaterThan(standard.name().startsWith("ill") ? 300.0 : 1));
            if (standard.name().startsWith("normal") || !layer.equals("cholesky")) {
                Consumer<List<float[]>> narrow = arrays -> {
                    float[] a = arrays.get(0).clone();
                    IntStream.range(0, a.length).forEach(at -> a[at] = (float) FloatFormat.TF32.round(a[at]));
                    honest.accept(
                            Stream.concat(Stream.of(a), arrays.stream().skip(1)).toList());
                };
                assertEquals(Status.FAILED, check(inputs, "fp32", narrow).status(), standard.name());
                assertFalse(check(inputs, "tf32", narrow).failed(), standard.name());
            }
        }
    }

    @Test
    void a_tall_matrix_and_several_right_hand_sides_pass() {
        assertEquals(
                Status.PASSED,
                check(normal("qr:500x9"), "fp32", arrays -> ejml("qr", 500, arrays))
                        .status());
        assertEquals(
                Status.PASSED,
                check(normal("solve:20x20:20x3"), "fp32", arrays -> ejml("solve", 20, arrays))
                        .status());
    }

    @ParameterizedTest
    @CsvSource({"lu, 1, 2", "lu, 2, 1", "qr, 1, 2", "qr, 2, 1"})
    void the_matrix_itself_is_no_factor(String method, int copy, int unit) {
        Entry entry = check(normal(method + ":9x9"), "fp32", arrays -> {
            System.arraycopy(arrays.get(0), 0, arrays.get(copy), 0, 81);
            CommonOps_FDRM.setIdentity(wrap(arrays.get(unit), 9));
        });
        assertEquals(Status.FAILED, entry.status());
    }

    @ParameterizedTest
    @ValueSource(floats = {0, 1e30f, Float.NaN})
    void no_constant_solves_a_system(float value) {
        assertEquals(
                Status.FAILED,
                check(normal("solve:9x9"), "fp32", arrays -> Arrays.fill(arrays.get(2), value))
                        .status());
    }

    @Test
    void a_breakdown_on_a_singular_matrix_is_undecided_but_an_unwritten_result_fails() {
        LayerInputs singular = Layer.parse("inverse:2x2").inputs("singular", Tensor.of(new float[] {1, 2, 2, 4}, 2, 2));
        assertEquals(
                Outcome.UNDECIDED,
                check(singular, "fp32", arrays -> Arrays.fill(arrays.get(1), Float.NaN))
                        .outcome());
        assertEquals(Outcome.FAILED, check(singular, "fp32", arrays -> {}).outcome());
    }

    @Test
    void a_matrix_that_does_not_suit_the_method_is_refused() {
        assertThat(Checks.error(() -> Layer.parse("lu:4x5")), containsString("one square matrix, and not 4x5"));
        LayerInputs lopsided = Layer.parse("cholesky:2x2").inputs("lower", Tensor.of(new float[] {2, 0, 1, 2}, 2, 2));
        assertThat(Checks.error(() -> check(lopsided, "fp32", arrays -> {})), containsString("a[0, 1] is not a[1, 0]"));
    }

    /** Elimination with partial pivoting, whose updates multiply in the given format. */
    private static void eliminate(
            FloatFormat format, DoubleUnaryOperator size, int n, float[] a, float[] b, float[] x) {
        float[][] rows = new float[n][n + 1];
        for (int row = 0; row < n; row++) {
            System.arraycopy(a, row * n, rows[row], 0, n);
            rows[row][n] = b[row];
        }
        for (int step = 0; step < n; step++) {
            int pivot = step;
            Arrays.sort(rows, step, n, Comparator.comparingDouble(row -> -size.applyAsDouble(row[pivot])));
            for (int row = step + 1; row < n; row++) {
                float factor = (float) format.round(rows[row][step] / rows[step][step]);
                for (int column = step + 1; column <= n; column++) {
                    rows[row][column] -= factor * (float) format.round(rows[step][column]);
                }
            }
        }
        for (int row = n - 1; row >= 0; row--) {
            float rest = rows[row][n];
            for (int column = row + 1; column < n; column++) {
                rest -= rows[row][column] * x[column];
            }
            x[row] = rest / rows[row][row];
        }
    }

    @ParameterizedTest
    @CsvSource({"FP32, fp32, PASSED", "TF32, fp32, FAILED", "TF32, tf32, PASSED"})
    void updates_in_tf32_fail_unless_declared(FloatFormat format, String mode, Status status) {
        for (LayerInputs inputs : Layer.parse("solve:100x100").standardInputs()) {
            Entry entry = check(
                    inputs,
                    mode,
                    arrays -> eliminate(format, Math::abs, 100, arrays.get(0), arrays.get(1), arrays.get(2)));
            // On the badly conditioned systems, twice the solution would be within TF32's budget too.
            boolean isLost = mode.equals("tf32") && entry.name().matches("(ill-conditioned|graded).*");
            assertEquals(isLost ? Status.SKIPPED : status, entry.status(), entry::toString);
        }
    }

    @Test
    void a_pivot_that_is_chosen_without_its_magnitude_fails() {
        LayerInputs inputs = Layer.parse("solve:7x7").seeded("tiny-diagonal", 0);
        Entry entry = check(
                inputs,
                "fp32",
                arrays -> eliminate(FloatFormat.FP32, value -> value, 7, arrays.get(0), arrays.get(1), arrays.get(2)));
        assertThat(entry.toString(), containsString("missing pivots"));
    }
}
