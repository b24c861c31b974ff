package dev.gemmguard.accuracy.internal;

import com.google.common.base.Suppliers;
import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.model.PrecomputedOracle;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.operation.Model;
import dev.gemmguard.operation.internal.custom.Custom;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** A user's own reference. There is no error model, so sizes are relative to the result's typical value. */
final class CustomOracle extends PrecomputedOracle {
    private static final int DRAWS = 4;

    /** Small enough to stay linear, and large enough to stand above float64's own rounding. */
    private static final double NUDGE = 0x1p-30;

    private final Custom layer;
    private final List<Dense> inputs;
    private final Supplier<double[]> sensitivities = Suppliers.memoize(this::sensitivities);

    CustomOracle(Custom layer, List<Dense> inputs, Window window) {
        this(
                layer,
                inputs,
                window,
                compute(layer, window, inputs.stream().map(Dense::toDoubles).toList()));
    }

    private CustomOracle(Custom layer, List<Dense> inputs, Window window, double[] values) {
        super(window, values, Dense.wrap(1, values.length, values), unit -> meanSquares(values, unit));
        this.layer = layer;
        this.inputs = inputs;
    }

    /** Every element gets the mean square of the finite values. */
    private static double[] meanSquares(double[] values, double unit) {
        double[] squares = new double[values.length];
        Arrays.fill(
                squares,
                DoubleStream.of(values)
                        .filter(Double::isFinite)
                        .map(value -> Math.pow(value / unit, 2))
                        .average()
                        .orElse(0));
        return squares;
    }

    private static double[] compute(Custom layer, Window window, List<double[]> inputs) {
        double[] all = layer.compute(inputs);
        return window.cut(Dense.wrap(1, all.length, all)).toDoubles();
    }

    /** The first input is rounded as the mode's A, and the others as its B. */
    private List<double[]> roundedInputs(Recipe mode) {
        return IntStream.range(0, inputs.size())
                .mapToObj(input -> (input == 0 ? mode.a() : mode.b())
                        .keep(inputs.get(input).toDoubles(), mode.rounding()))
                .toList();
    }

    /** Per element, how far the reference moves when every input moves at random by its own size, to first order. */
    private double[] sensitivities() {
        Random random = new Random(0);
        double[] sums = new double[values.length];
        for (int draw = 0; draw < DRAWS; draw++) {
            double[] moved = compute(
                    layer,
                    window,
                    inputs.stream()
                            .map(input -> DoubleStream.of(input.toDoubles())
                                    .map(value -> value * (1 + NUDGE * random.nextGaussian()))
                                    .toArray())
                            .toList());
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

    /** Only the output's rounding. It sets no limit, and serves to choose the worst element. */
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
        return new IdealSample(indices) {
            @Override
            public double[] computeIdeal(Recipe mode) {
                double[] all = compute(layer, window, roundedInputs(mode));
                return IntStream.of(indices).mapToDouble(index -> all[index]).toArray();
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
