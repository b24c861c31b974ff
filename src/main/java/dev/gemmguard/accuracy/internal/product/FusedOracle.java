package dev.gemmguard.accuracy.internal.product;

import com.google.common.base.Suppliers;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.accuracy.internal.model.Wording;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.operation.internal.product.Fused;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.probe.internal.Operand;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntToDoubleFunction;
import java.util.function.Supplier;

/** A product's oracle, with its reference and its errors carried through a bias and an activation. */
public final class FusedOracle implements Oracle {
    final Fused layer;
    final ProductOracle product;
    private final List<Dense> inputs;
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

    double bias(int index) {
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
        return new FusedModel(this, product.model(mode, truncation), mode, truncation);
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
    public Wording wording() {
        return product.wording();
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
