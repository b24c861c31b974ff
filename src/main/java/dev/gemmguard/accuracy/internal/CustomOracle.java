package dev.gemmguard.accuracy.internal;

import com.google.common.base.Suppliers;
import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.accuracy.internal.reference.Extent;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.operation.Model;
import dev.gemmguard.operation.internal.Custom;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** A user's own reference. There is no error model, so sizes are relative to the result's typical value. */
final class CustomOracle implements Oracle {
    private static final int DRAWS = 4;

    /** Small enough to stay linear, and large enough to stand above float64's own rounding. */
    private static final double NUDGE = 0x1p-30;

    private final Custom layer;
    private final List<Dense> inputs;
    private final Window window;
    private final double[] values;
    private final double[] squares;
    private final double unit;
    private final Supplier<double[]> sensitivities = Suppliers.memoize(this::sensitivities);

    CustomOracle(Custom layer, List<Dense> inputs, Window window) {
        this.layer = layer;
        this.inputs = inputs;
        this.window = window;
        values = compute(Input.EXACT, Input.EXACT, Rounding.NEAREST_EVEN);
        unit = FloatFormat.powerOfTwo(
                Extent.of(List.of(Dense.wrap(1, values.length, values))).exponent());
        squares = new double[values.length];
        Arrays.fill(
                squares,
                DoubleStream.of(values)
                        .filter(Double::isFinite)
                        .map(value -> Math.pow(value / unit, 2))
                        .average()
                        .orElse(0));
    }

    private double[] compute(Input first, Input others, Rounding rounding) {
        return cut(layer.compute(IntStream.range(0, inputs.size())
                .mapToObj(input ->
                        (input == 0 ? first : others).keep(inputs.get(input).toDoubles(), rounding))
                .toList()));
    }

    private double[] cut(double[] all) {
        return window.cut(Dense.wrap(1, all.length, all)).toDoubles();
    }

    /** Per element, how far the reference moves when every input moves at random by its own size, to first order. */
    private double[] sensitivities() {
        Random random = new Random(0);
        double[] sums = new double[values.length];
        for (int draw = 0; draw < DRAWS; draw++) {
            double[] moved = cut(layer.compute(inputs.stream()
                    .map(input -> DoubleStream.of(input.toDoubles())
                            .map(value -> value * (1 + NUDGE * random.nextGaussian()))
                            .toArray())
                    .toList()));
            Arrays.setAll(
                    sums, index -> Math.hypot(sums[index], (moved[index] - values[index]) / NUDGE / Math.sqrt(DRAWS)));
        }
        return sums;
    }

    /** What rounding the inputs and the result costs, and a sum as long as any dimension. */
    @Override
    public double roomBesideCap(int index, Recipe mode) {
        if (!layer.onHardData()) {
            return 0;
        }
        int longest = layer.inputs().stream()
                .flatMap(slot -> slot.sizes().stream())
                .max(Comparator.naturalOrder())
                .orElse(1);
        ErrorModel model = new ErrorModel(mode, longest, false, false, unit);
        double terms = Math.pow(sensitivities.get()[index] / unit, 2);
        return Oracle.USUAL_LIMIT
                * unit
                * model.noise(values[index] / unit, terms, model.usualInputVariance(terms), 1)
                        .scale();
    }

    @Override
    public Oracle within(Window other) {
        return new CustomOracle(layer, inputs, other);
    }

    @Override
    public Window window() {
        return window;
    }

    @Override
    public double unit() {
        return unit;
    }

    @Override
    public double[] values(Recipe mode) {
        return values;
    }

    @Override
    public double[] squares() {
        return squares;
    }

    /** The output's rounding alone, by which the worst element is chosen. */
    @Override
    public Model model(Recipe mode, boolean truncation) {
        return index -> new Noise(
                0,
                0,
                0,
                Math.pow(ErrorModel.ROUNDING * mode.output().unitRoundoff(), 2)
                                * Math.max(squares[index], Math.pow(values[index] / unit, 2))
                        + Double.MIN_NORMAL);
    }

    @Override
    public Sample sample(int[] indices) {
        return new Sample(indices) {
            @Override
            public double[] computeIdeal(Recipe mode) {
                double[] all = compute(mode.a(), mode.b(), mode.rounding());
                return IntStream.of(indices).mapToDouble(index -> all[index]).toArray();
            }

            @Override
            public List<double[]> computeRuns(Recipe operands, Recipe sums) {
                return List.of(ideal(operands));
            }
        };
    }

    @Override
    public boolean hasErrorModel() {
        return false;
    }

    @Override
    public Tolerance limits(Tolerance profile) {
        return profile.without(List.of(Limit.MAX_HEADROOM, Limit.RMS_HEADROOM, Limit.BIAS_HEADROOM))
                .with(Limit.ATOL, layer.atol())
                .with(Limit.RTOL, layer.rtol());
    }

    @Override
    public boolean mayOverflow() {
        return layer.onHardData();
    }
}
