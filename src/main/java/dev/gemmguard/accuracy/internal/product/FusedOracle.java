package dev.gemmguard.accuracy.internal.product;

import com.google.common.base.Suppliers;
import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.model.Residual;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.operation.internal.Activation;
import dev.gemmguard.operation.internal.Fused;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.probe.internal.Operand;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;
import java.util.function.Supplier;

/** A product's oracle, with its reference and its errors carried through a bias and an activation. */
public final class FusedOracle implements Oracle {
    /** An error of this many scales may still be honest, and may reach where the activation is steeper. */
    private static final double REACH = 16;

    /** Times float32's roundoff and the argument: what libraries' erf, tanh and exp are off by. */
    private static final double APPROXIMATION = 3;

    private final Fused layer;
    private final List<Dense> inputs;
    private final ProductOracle product;
    private final IntToDoubleFunction biases;
    private final Supplier<double[]> squares;
    private final Supplier<Sample> grid;
    private final Map<Boolean, double[]> values = new ConcurrentHashMap<>();

    public FusedOracle(Fused layer, List<Dense> inputs, ProductOracle product) {
        this.layer = layer;
        this.inputs = inputs;
        this.product = product;
        biases = layer.biases(inputs);
        squares = Suppliers.memoize(() -> each(index -> product.squares()[index] + Math.pow(bias(index) / unit(), 2)));
        grid = Suppliers.memoize(() -> new FusedSample(product.grid(), layer.activation(), this::bias));
    }

    private double bias(int index) {
        return biases.applyAsDouble(window().indexInResult(index));
    }

    private double[] each(IntToDoubleFunction figure) {
        double[] figures = new double[window().size()];
        Arrays.parallelSetAll(figures, figure);
        return figures;
    }

    @Override
    public Oracle within(Window other) {
        return new FusedOracle(layer, inputs, new ProductOracle(product.factors, other));
    }

    @Override
    public Window window() {
        return product.window();
    }

    @Override
    public double unit() {
        return product.unit();
    }

    @Override
    public double[] values(Recipe mode) {
        double[] sums = product.values(mode);
        return values.computeIfAbsent(
                mode.isWide(), unused -> each(index -> layer.activation().apply(sums[index] + bias(index))));
    }

    @Override
    public double[] squares() {
        return squares.get();
    }

    @Override
    public Model model(Recipe mode, boolean truncation) {
        return carried(product.model(mode, truncation), mode, truncation);
    }

    private Model carried(Model ofProduct, Recipe mode, boolean truncation) {
        ErrorModel fromBias = new ErrorModel(mode, product.steps(), false, false, unit());
        // A bias has no scale, so beside scaled operands it is no FP8.
        FloatFormat ofOperands = !hasScales(mode)
                ? mode.b().format()
                : mode.b().format().width() == 8
                        ? FloatFormat.BF16
                        : mode.b().isQuantised()
                                ? mode.base().b().format()
                                : mode.b().format();
        Residual ofBias = new Residual(
                Input.of(ofOperands.bits() < mode.output().bits() ? ofOperands : mode.output()), truncation);
        double[] sums = product.values(mode);
        double[] results = values(mode);
        double rounding = ErrorModel.ROUNDING * mode.output().unitRoundoff() / unit();
        BiFunction<Integer, Noise, Noise> carry = (index, noise) -> {
            double bias = bias(index);
            double z = sums[index] + bias;
            // The sum may start from the bias. Unfused, the product and then the biased sum are each stored as outputs.
            Noise started = fromBias.noise(bias / unit(), 0, 0, 1);
            double before = noise.sums()
                    + started.sums()
                    + Math.pow(ofBias.of(bias) / unit(), 2)
                    + noise.output()
                    + (layer.activation() == Activation.NONE ? 0 : Math.pow(rounding * z, 2));
            double drift = noise.drift() + started.drift();
            double slope =
                    layer.activation().steepest(z, REACH * unit() * Math.sqrt(noise.inputs() + before + drift * drift));
            double own = layer.activation().isCurved()
                    ? APPROXIMATION
                            * Math.max(
                                    mode.storage().unitRoundoff(),
                                    mode.accumulator().format().unitRoundoff())
                            * z
                            / unit()
                    : 0;
            return new Noise(
                    slope * slope * noise.inputs(),
                    slope * slope * before + own * own,
                    slope * drift,
                    fromBias.noise(results[index] / unit(), 0, 0, 0).output());
        };
        return new Model() {
            @Override
            public Model fittedTo(IntToDoubleFunction errors) {
                return carried(ofProduct.fittedTo(errors), mode, truncation);
            }

            @Override
            public Noise noise(int index) {
                return carry.apply(index, ofProduct.noise(index));
            }

            @Override
            public IntFunction<Replayed> replay() {
                IntFunction<Replayed> replay = ofProduct.replay();
                return index -> {
                    Replayed met = replay.apply(index);
                    double slope = layer.activation().steepest(sums[index] + bias(index), 0);
                    double lost = (ofBias.input().keep(bias(index), mode.rounding()) - bias(index)) / unit();
                    return new Replayed(
                            carry.apply(index, met.noise()),
                            slope * met.ofA(),
                            slope * (met.ofB() + (Double.isFinite(lost) ? lost : 0)),
                            slope * met.ofSums());
                };
            }
        };
    }

    @Override
    public Sample sample(int[] indices) {
        return new FusedSample(product.sample(indices), layer.activation(), this::bias);
    }

    @Override
    public Sample grid() {
        return grid.get();
    }

    @Override
    public List<Operand> operands() {
        return product.operands();
    }

    @Override
    public boolean hasScales(Recipe mode) {
        return product.hasScales(mode);
    }
}
