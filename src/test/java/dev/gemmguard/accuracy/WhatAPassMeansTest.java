package dev.gemmguard.accuracy;

import static dev.gemmguard.result.internal.Outcome.FAILED;
import static dev.gemmguard.result.internal.Outcome.PASSED;
import static dev.gemmguard.result.internal.Outcome.UNDECIDED;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.greaterThan;
import static org.hamcrest.Matchers.lessThan;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import dev.gemmguard.accuracy.internal.Oracles;
import dev.gemmguard.formula.Formula;
import dev.gemmguard.formula.Term;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Slow;
import java.math.BigDecimal;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** No element is free, a draw is a possible run, and a pass has a resolution. */
class WhatAPassMeansTest {
    private static final int ROWS = 16;
    private static final int WIDTH = 64;

    private static double[] normal(long seed, int count, DoubleUnaryOperator change) {
        Random random = new Random(seed);
        return DoubleStream.generate(() -> (float) change.applyAsDouble(random.nextGaussian()))
                .limit(count)
                .toArray();
    }

    private static double[] normal(DoubleUnaryOperator change) {
        return normal(0, ROWS * WIDTH, change);
    }

    private static LayerInputs of(UnaryOperator<Term> steps, double[] x) {
        Formula formula = new Formula();
        return Layer.of("mine", formula, steps.apply(formula.input("x", ROWS, WIDTH)))
                .inputs("given", Tensor.of(x, ROWS, WIDTH));
    }

    private static Entry check(LayerInputs inputs, String mode, IntToDoubleFunction element) {
        int[] sizes = inputs.layer().resultSizes();
        double[] result = IntStream.range(0, IntStream.of(sizes).reduce(1, Math::multiplyExact))
                .mapToDouble(at -> mode.equals("fp64") ? element.applyAsDouble(at) : (float) element.applyAsDouble(at))
                .toArray();
        return Checks.compare(inputs, mode, Tensor.of(result, sizes));
    }

    private static Entry expect(Outcome wanted, LayerInputs inputs, String mode, IntToDoubleFunction element) {
        Entry entry = check(inputs, mode, element);
        assertEquals(wanted, entry.outcome(), entry::toString);
        return entry;
    }

    private static double[] reference(LayerInputs inputs) {
        Case opened = Handles.open(inputs);
        return Oracles.ofEach(opened.computation(), opened.inputs(Presets.FP32))
                .get(0)
                .values(Presets.FP32);
    }

    @ParameterizedTest
    @CsvSource({"'linear:16x64:32x64', tf32", "'attention:1x2x32x16:1x2x32x16:1x2x32x16', bf16", "'softmax:16x64', fp32"
    })
    void an_error_a_little_above_the_resolution_fails(String layer, String mode) {
        LayerInputs inputs = Layer.parse(layer).seeded("normal", 0);
        double[] exact = reference(inputs);
        Entry passed = expect(PASSED, inputs, mode, at -> exact[at]);
        double resolution = passed.figure(Figure.RESOLUTION);
        assertThat(passed.toString(), containsString("Resolution: a relative error of "));
        assertThat(resolution, lessThan(0.02));
        Entry above = expect(FAILED, inputs, mode, at -> exact[at] * (1 + 1.5 * resolution));
        assertFalse(above.has(Figure.RESOLUTION));
        assertThat(
                check(inputs, mode, at -> exact[at] * (1 + resolution / 2)).figure(Figure.BUDGET_USED), lessThan(1.0));
    }

    @Test
    void a_chaotic_recurrence_is_undecided_for_the_reference_and_for_zeros() {
        Term weight = Term.of(Tensor.of(normal(1, WIDTH * WIDTH, value -> value / 2), WIDTH, WIDTH));
        LayerInputs inputs = of(
                x -> IntStream.range(0, 200)
                        .boxed()
                        .reduce(x, (h, step) -> h.matmul(weight).tanh(), (one, other) -> other),
                normal(value -> value));
        double[] exact = reference(inputs);
        assertThat(expect(UNDECIDED, inputs, "fp32", at -> exact[at]).toString(), containsString("zeros, or twice"));
        assertThat(expect(UNDECIDED, inputs, "fp32", at -> 0).figure(Figure.EFFECTIVE_BITS), lessThan(1.0));
        expect(FAILED, inputs, "fp32", at -> 777);
    }

    @Test
    void a_result_that_is_truly_zero_passes_as_zeros_and_has_a_resolution_against_its_terms() {
        LayerInputs inputs = of(x -> x.minus(x.mean()).sum(), normal(value -> value));
        assertThat(expect(PASSED, inputs, "fp32", at -> 0).figure(Figure.RESOLUTION), lessThan(1e-5));
        assertThat(expect(FAILED, inputs, "fp32", at -> 1e-3).figure(Figure.EFFECTIVE_BITS), lessThan(15.0));
    }

    @Test
    void an_overflow_adds_an_answer_and_frees_nothing() {
        double[] x = normal(value -> value * 6);
        LayerInputs inputs = of(term -> term.exp().storedIn("fp16").plus(1).log(), x);
        IntToDoubleFunction fused = at -> Math.log1p(Math.exp(x[at]));
        IntToDoubleFunction stored = at -> Math.log(1 + FloatFormat.FP16.round(Math.exp(x[at])));
        expect(PASSED, inputs, "fp32", fused);
        assertThat(expect(PASSED, inputs, "fp32", stored).figure(Figure.NOT_FINITE_SHARE), greaterThan(0.01));
        for (double garbage : new double[] {0, 777, Double.NaN, Double.NEGATIVE_INFINITY}) {
            expect(FAILED, inputs, "fp32", at -> x[at] > 12 ? garbage : fused.applyAsDouble(at));
        }
    }

    @Test
    void a_nan_that_came_in_must_go_out_and_only_an_empty_softmax_may_be_zeros() {
        double[] x = normal(value -> value);
        IntStream.range(0, WIDTH).forEach(at -> x[at] = Double.NEGATIVE_INFINITY);
        x[WIDTH] = Double.NaN;
        LayerInputs inputs = of(Term::softmax, x);
        double[] exact = reference(inputs);
        expect(PASSED, inputs, "fp32", at -> exact[at]);
        expect(PASSED, inputs, "fp32", at -> at < WIDTH ? 0 : exact[at]);
        expect(FAILED, inputs, "fp32", at -> at < WIDTH ? 777 : exact[at]);
        expect(FAILED, inputs, "fp32", at -> at < 2 * WIDTH ? 0 : exact[at]);
    }

    @Test
    void a_row_that_honest_arithmetic_can_lose_does_not_pass_as_garbage() {
        double[] x = normal(value -> value);
        IntStream.range(0, WIDTH).forEach(at -> x[at] = (float) (3e8 * (x[at] + 5)));
        LayerInputs inputs = of(term -> term.times(3).sin(), x);
        double[] exact = reference(inputs);
        expect(PASSED, inputs, "fp32", at -> Math.sin((float) (3 * x[at])));
        assertThat(
                expect(UNDECIDED, inputs, "fp32", at -> at < WIDTH ? 0 : exact[at])
                        .toString(),
                containsString("row 0 is off by half its size"));
    }

    @Test
    void a_float64_sum_is_held_to_the_exact_one() {
        int terms = 50_000;
        double[] x = new Random(0).doubles(terms).toArray();
        Formula formula = new Formula();
        LayerInputs inputs =
                Layer.of("total", formula, formula.input("x", 1, terms).sum()).inputs("given", Tensor.of(x, 1, terms));
        double exact = DoubleStream.of(x)
                .mapToObj(BigDecimal::new)
                .reduce(BigDecimal.ZERO, BigDecimal::add)
                .doubleValue();
        double looped = DoubleStream.of(x).reduce(0, Double::sum);
        assertEquals(0, expect(PASSED, inputs, "fp64", at -> exact).figure(Figure.MAX_ABSOLUTE));
        assertThat(expect(PASSED, inputs, "fp64", at -> looped).figure(Figure.MAX_ABSOLUTE), greaterThan(1e-11));
    }

    @Test
    void odd_functions_keep_their_relative_accuracy_near_zero() {
        double[] x = normal(value -> value * 1e-5);
        LayerInputs inputs = of(term -> term.tanh().div(term), x);
        expect(PASSED, inputs, "fp32", at -> (float) Math.tanh(x[at]) / x[at]);
        expect(FAILED, inputs, "fp32", at -> (1 - 2 / ((float) Math.exp(2 * x[at]) + 1)) / x[at]);
    }

    @Test
    void a_declared_approximation_is_a_largest_error() {
        double[] x = normal(value -> value);
        LayerInputs inputs = of(term -> term.exp().within(1e-4).times(3), x);
        expect(PASSED, inputs, "fp32", at -> 3 * Math.exp(x[at]) * (1 + 1e-4 * Math.cos(at)));
        expect(PASSED, inputs, "fp32", at -> 3 * Math.exp(x[at]) * (1 - 1e-4));
        expect(FAILED, inputs, "fp32", at -> 3 * Math.exp(x[at]) * (at == 5 ? 1 + 1.1e-4 : 1));
    }

    @Test
    void a_store_that_truncates_fails_although_earlier_roundings_leave_room_for_it() {
        double[] x = normal(value -> value);
        LayerInputs inputs = of(term -> term.exp().storedIn("bf16").times(3).storedIn("bf16"), x);
        expect(PASSED, inputs, "bf16-out16", at -> FloatFormat.BF16.round(3 * Math.exp(x[at])));
        assertThat(
                expect(
                                FAILED,
                                inputs,
                                "bf16-out16",
                                at -> FloatFormat.BF16.round(3 * Math.exp(x[at]), Rounding.TRUNCATE))
                        .toString(),
                allOf(
                        containsString("cut off where it should be rounded to bf16"),
                        containsString("It looks like a result that is truncated to bf16")));
    }

    /** Each power of two lies on a bucket's edge, where a kernel's own roundings decide. */
    @ParameterizedTest
    @CsvSource({"-1e-9", "1e-9"})
    void a_jump_that_no_input_reaches_is_taken_as_the_kernel_took_it(double side) {
        double[] x = normal(value -> value);
        Term buckets = Term.range(WIDTH).plus(1).log().div(Math.log(2)).floor();
        LayerInputs inputs = of(term -> term.plus(buckets).softmax(), x);
        IntToDoubleFunction weight = at ->
                Math.exp(x[at] + Math.floor(Math.log(at % WIDTH + 1) / Math.log(2) + (at % WIDTH > 0 ? side : 0)));
        IntToDoubleFunction right = at -> weight.applyAsDouble(at)
                / IntStream.range(at - at % WIDTH, at - at % WIDTH + WIDTH)
                        .mapToDouble(weight)
                        .sum();
        assertThat(expect(PASSED, inputs, "fp32", right).figure(Figure.EFFECTIVE_BITS), greaterThan(20.0));
        expect(FAILED, inputs, "fp32", at -> FloatFormat.FP16.round(right.applyAsDouble(at)));
    }

    private static Tensor diagonal(int size, IntToDoubleFunction entry) {
        return Tensor.of(
                IntStream.range(0, size * size)
                        .mapToDouble(at -> at % (size + 1) == 0 ? entry.applyAsDouble(at / size) : 0)
                        .toArray(),
                size,
                size);
    }

    @Test
    void one_large_unknown_does_not_hide_the_others() {
        assertLargeUnknownHidesNothing(50);
    }

    @Test
    @Slow
    void nor_does_it_where_the_condition_number_is_not_computed() {
        assertLargeUnknownHidesNothing(1025);
    }

    private void assertLargeUnknownHidesNothing(int size) {
        double[] b = normal(2, size, value -> value);
        b[0] = 1e8;
        LayerInputs inputs = Layer.parse("solve:" + size + "x" + size)
                .inputs("given", diagonal(size, row -> 2), Tensor.of(b, size, 1));
        expect(PASSED, inputs, "fp32", at -> b[at] / 2);
        expect(FAILED, inputs, "fp32", at -> at == 0 ? b[0] / 2 : 0);
    }

    @Test
    void a_solution_cannot_widen_its_own_budget() {
        double gap = 0x1p-23;
        LayerInputs inputs = Layer.parse("solve:2x2")
                .inputs(
                        "given",
                        Tensor.of(new double[] {1, 1, 1, 1 + gap}, 2, 2),
                        Tensor.of(new double[] {1, 1}, 2, 1));
        expect(PASSED, inputs, "fp32", at -> at == 0 ? 1 : 0);
        expect(UNDECIDED, inputs, "fp32", at -> at == 0 ? 1001 : -1000);
    }

    @Test
    void a_cholesky_factor_has_a_positive_diagonal() {
        LayerInputs inputs = Layer.parse("cholesky:4x4").inputs("given", diagonal(4, row -> 9));
        expect(PASSED, inputs, "fp32", at -> at % 5 == 0 ? 3 : 0);
        expect(FAILED, inputs, "fp32", at -> at % 5 == 0 ? -3 : 0);
        expect(FAILED, inputs, "fp32", at -> at % 5 != 0 ? 0 : at == 5 ? -3 : 3);
    }
}
