package dev.gemmguard.formula;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.not;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.onnx.Binding;
import dev.gemmguard.formula.internal.onnx.Program;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.testing.Checks;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntToDoubleFunction;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A formula's failure names what the kernel did, and nothing that the formula does not hold. */
class CausesTest {
    private static final int ROWS = 32;
    private static final int LENGTH = 64;

    private final Random random = new Random(1);

    private double[] draw(ToDoubleFunction<Random> value) {
        return DoubleStream.generate(() -> (float) value.applyAsDouble(random))
                .limit(ROWS * LENGTH)
                .toArray();
    }

    private static Tensor tensor(String mode, double[] values, int... sizes) {
        Tensor wide = Tensor.of(values, sizes);
        return mode.equals("fp64") ? wide : Tensor.of(wide.toFloats(), sizes);
    }

    private static String failure(Layer layer, String mode, IntToDoubleFunction kernel, double[]... inputs) {
        int count = IntStream.of(layer.resultSizes()).reduce(1, (a, b) -> a * b);
        Tensor[] tensors = IntStream.range(0, inputs.length)
                .mapToObj(at -> tensor(mode, inputs[at], layer.inputSizes(at)))
                .toArray(Tensor[]::new);
        Entry entry = Checks.compare(
                layer.inputs("case", tensors),
                mode,
                tensor(mode, IntStream.range(0, count).mapToDouble(kernel).toArray(), layer.resultSizes()));
        assertTrue(entry.failed(), entry::toString);
        return entry.toString();
    }

    private static Layer of(UnaryOperator<Term> function) {
        Formula formula = new Formula();
        return Layer.of("f", formula, function.apply(formula.input("x", ROWS, LENGTH)));
    }

    private static DoubleStream row(double[] values, int row) {
        return Arrays.stream(values, row * LENGTH, (row + 1) * LENGTH);
    }

    private static Layer resize(double scale) {
        Program.Port port = new Program.Port("x", ElementType.F32, Optional.empty());
        Binding binding = new Binding(new Program(
                "resize",
                19,
                List.of(port),
                Map.of(
                        "scales",
                        Program.Value.of(List.of(2), Dense.wrap(1, 2, new double[] {1, scale}), ElementType.F32)),
                List.of(new Program.Instruction(
                        "shrink", "Resize", List.of("x", "", "scales"), List.of("y"), Map.of("mode", "linear"))),
                List.of("y")));
        binding.give(port, Handles.open(Tensor.of(new float[ROWS * LENGTH], ROWS, LENGTH)));
        List<Node> results = List.copyOf(binding.compute(List.of("y")).values());
        return Handles.wrap(Layer.class, FormulaLayer.of("resize", binding.inputNodes(), results));
    }

    @Test
    void a_missing_half_pixel_shift_is_put_down_to_the_operator_and_not_to_a_constant() {
        double[] x = draw(Random::nextGaussian);
        assertThat(
                failure(resize(0.5), "fp32", at -> x[2 * at], x),
                allOf(containsString("of an operator"), containsString("shrink"), not(containsString("constant"))));
    }

    private static double[] times(double[] x, double[] weight) {
        return IntStream.range(0, x.length)
                .mapToDouble(at -> IntStream.range(0, LENGTH)
                        .mapToDouble(k -> x[at / LENGTH * LENGTH + k] * weight[at % LENGTH * LENGTH + k])
                        .sum())
                .toArray();
    }

    @Test
    void weights_that_the_kernel_keeps_in_16_bits_are_named() {
        double[] x = draw(Random::nextGaussian);
        double[][] weights = new double[2][];
        Arrays.setAll(
                weights,
                unused -> random.doubles(LENGTH * LENGTH)
                        .map(value -> (float) (value - 0.5))
                        .toArray());
        double[][] halves = new double[2][];
        Arrays.setAll(
                halves,
                at -> DoubleStream.of(weights[at]).map(FloatFormat.FP16::round).toArray());
        Layer layer = of(input -> input.matmul(
                        Term.of(tensor("fp32", weights[0], LENGTH, LENGTH)).transpose())
                .matmul(Term.of(tensor("fp32", weights[1], LENGTH, LENGTH)).transpose()));

        double[] ofBoth = times(times(x, halves[0]), halves[1]);
        assertThat(failure(layer, "fp32", at -> ofBoth[at], x), containsString("It looks like weights stored in fp16"));
        double[] ofOne = times(times(x, weights[0]), halves[1]);
        assertThat(failure(layer, "fp32", at -> ofOne[at], x), containsString("It looks like a weight stored in fp16"));
    }

    @Test
    void a_constant_is_named_only_where_the_formula_states_it() {
        double[] x = draw(Random::nextGaussian);
        IntToDoubleFunction otherCube =
                at -> 0.5 * x[at] * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x[at] + 0.04 * Math.pow(x[at], 3))));
        assertThat(
                failure(of(Term::geluTanh), "fp32", otherCube, x),
                allOf(containsString("another definition of an operator"), not(containsString("another constant"))));
        assertThat(
                failure(of(t -> t.plus(0.5).exp()), "fp32", at -> Math.exp(x[at] + 0.25), x),
                containsString("another constant in place of 0.5, about 0.25"));
    }

    @Test
    void miscast_codes_are_named_and_both_causes_are_given_where_two_fit() {
        Layer codes = of(t -> t.times(16).round());
        double[] x = draw(Random::nextGaussian);
        assertThat(
                failure(codes, "fp32", at -> (int) (16 * x[at]), x),
                allOf(containsString("codes cut off toward zero"), not(containsString("Another cause"))));
        assertThat(failure(codes, "fp32", at -> (int) (16 * x[at] + 0.5), x), containsString("(int) (x + 0.5)"));
        double[] positive = draw(Random::nextDouble);
        assertThat(
                failure(codes, "fp32", at -> (int) (16 * positive[at]), positive),
                allOf(
                        containsString("It looks like codes cut off toward zero"),
                        containsString("Another cause fits as well: codes rounded down")));
    }

    /** The scales' product lies just below a tie of bf16, so that storing it there would shrink all results too. */
    @ParameterizedTest
    @CsvSource({"1, pairs of products that saturate at int16", "2, No cause was found"})
    void saturating_sums_are_not_called_a_narrow_store(int stride, String cause) {
        Formula formula = new Formula();
        Term sums = formula.input("a", ROWS, LENGTH)
                .matmul(formula.input("b", ROWS, LENGTH).transpose());
        Layer layer =
                Layer.of("int8", formula, sums.times(formula.input("scale", 1).div(4)));
        double[] a = draw(each -> 122 + each.nextInt(16));
        double[] b = draw(each -> 120 + each.nextInt(8));
        double scale = 1 + 0x1.fp-9;
        // Terms that are paired with the next but one saturate too, but in no way that is known.
        IntToDoubleFunction kernel = at -> {
            IntToDoubleFunction term = p -> a[at / ROWS * LENGTH + p] * b[at % ROWS * LENGTH + p];
            return scale
                    / 4
                    * IntStream.range(0, LENGTH)
                            .filter(p -> p / stride % 2 == 0)
                            .mapToDouble(p ->
                                    Math.min(Short.MAX_VALUE, term.applyAsDouble(p) + term.applyAsDouble(p + stride)))
                            .sum();
        };
        assertThat(
                failure(layer, "fp32", kernel, a, b, new double[] {scale}),
                allOf(containsString(cause), not(containsString("stored in"))));
    }

    @Test
    void an_infinity_is_put_down_to_the_log_of_a_softmax_with_its_row() {
        double[] x = draw(Random::nextGaussian);
        x[5 * LENGTH] = 150;
        IntToDoubleFunction kernel = at -> Math.log(
                (float) (Math.exp(x[at]) / row(x, at / LENGTH).map(Math::exp).sum()));
        assertThat(
                failure(of(t -> t.minus(t.logSumExp())), "fp32", kernel, x),
                allOf(
                        containsString("It looks like the log of a softmax"),
                        containsString("x[5, 1:7] is "),
                        containsString(" to 150.")));
    }

    @Test
    void a_nan_is_put_down_to_a_form_only_at_the_places_that_it_gives() {
        double[] x = draw(each -> 30 * each.nextGaussian());
        IntToDoubleFunction byExponentials = at -> {
            float e = (float) Math.exp(2 * x[at]);
            return (e - 1.0) / (e + 1.0);
        };
        assertThat(failure(of(Term::tanh), "fp32", byExponentials, x), containsString("a tanh computed as"));
        assertThat(
                failure(of(Term::tanh), "fp32", at -> at / LENGTH == 3 ? Double.NaN : Math.tanh(x[at]), x),
                allOf(containsString("No cause was found"), containsString("x[3, 0:6] is ")));
    }

    private static Term centred(Term x) {
        return x.minus(x.sum().div(LENGTH));
    }

    private static double onePass(double[] x, double[] y, int row, FloatFormat format) {
        DoubleUnaryOperator round = format::round;
        double[] sums = new double[3];
        for (int at = row * LENGTH; at < (row + 1) * LENGTH; at++) {
            sums[0] = round.applyAsDouble(sums[0] + x[at]);
            sums[1] = round.applyAsDouble(sums[1] + y[at]);
            sums[2] = round.applyAsDouble(sums[2] + round.applyAsDouble(x[at] * y[at]));
        }
        return sums[2] / LENGTH - round.applyAsDouble(sums[0] / LENGTH * (sums[1] / LENGTH));
    }

    @ParameterizedTest
    @CsvSource({"fp32, FP32, 200", "fp64, FP64, 1e6"})
    void one_pass_is_named_however_the_moment_is_written(String mode, FloatFormat format, double offset) {
        double[] x = DoubleStream.generate(() -> format.round(offset + random.nextGaussian()))
                .limit(ROWS * LENGTH)
                .toArray();
        double[] y = DoubleStream.of(x)
                .map(value -> format.round(value + random.nextGaussian()))
                .toArray();
        IntToDoubleFunction variance = row -> onePass(x, x, row, format);
        assertThat(failure(of(Term::variance), mode, variance, x), containsString("a one-pass variance"));
        assertThat(
                failure(
                        of(t -> centred(t).square().mean().sqrt()),
                        mode,
                        row -> Math.sqrt(variance.applyAsDouble(row)),
                        x),
                containsString("a one-pass variance"));
        assertThat(
                failure(
                        of(t -> centred(t)
                                .div(centred(t).times(centred(t)).mean().sqrt())),
                        mode,
                        at -> (x[at] - row(x, at / LENGTH).sum() / LENGTH)
                                / Math.sqrt(variance.applyAsDouble(at / LENGTH)),
                        x),
                containsString("a one-pass variance"));
        Formula formula = new Formula();
        Term covariance = centred(formula.input("x", ROWS, LENGTH))
                .times(centred(formula.input("y", ROWS, LENGTH)))
                .mean();
        assertThat(
                failure(Layer.of("covariance", formula, covariance), mode, row -> onePass(x, y, row, format), x, y),
                containsString("a one-pass covariance"));
    }

    @Test
    void other_errors_of_the_same_size_are_not_called_one_pass() {
        double[] x = draw(each -> 200 + each.nextGaussian());
        assertThat(
                failure(
                        of(Term::variance),
                        "fp32",
                        row -> onePass(x, x, row, FloatFormat.FP64) + 0.01 * random.nextGaussian(),
                        x),
                containsString("No cause was found"));
    }
}
