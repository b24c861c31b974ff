package dev.gemmguard.operation.internal.product;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.SeededOperands;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;
import java.util.Optional;
import java.util.function.IntToDoubleFunction;
import java.util.stream.Stream;

/**
 * A product with a bias, an activation or both after it.
 *
 * @param bias the bias's sizes; it broadcasts over the result, except that a convolution's is one value per filter
 */
public record Fused(Lowering product, Optional<List<Integer>> bias, Activation activation) implements Computation {
    public Fused {
        if (product instanceof ComplexProduct) {
            throw new GemmGuardException("a complex product takes no bias or activation");
        }
        if (bias.isPresent() && !Sizes.broadcasts(aligned(product, bias.get()), product.resultSizes())) {
            throw new GemmGuardException("a bias of " + Sizes.spell(bias.get())
                    + " does not broadcast over a result of " + Sizes.spell(product.resultSizes()));
        }
    }

    /** The product itself where nothing follows it. */
    public static Computation of(Lowering product, Optional<List<Integer>> bias, Activation activation) {
        return bias.isEmpty() && activation == Activation.NONE ? product : new Fused(product, bias, activation);
    }

    /** One value for each channel. */
    public static List<Integer> usualBias(Lowering product) {
        return List.of(product instanceof ConvGeometry conv ? conv.filters() : Sizes.fromEnd(product.resultSizes(), 1));
    }

    private static List<Integer> aligned(Lowering product, List<Integer> sizes) {
        return product instanceof ConvGeometry conv && !conv.channelsLast() && sizes.size() == 1
                ? Sizes.followedBy(sizes, 1, 1)
                : sizes;
    }

    /** Each element's bias, by its index in the result. */
    public IntToDoubleFunction biases(List<Dense> inputs) {
        List<Integer> to = resultSizes();
        return bias.map(sizes -> aligned(product, sizes))
                .<IntToDoubleFunction>map(from -> index -> inputs.get(2).at(Sizes.source(index, from, to)))
                .orElse(index -> 0);
    }

    @Override
    public List<Slot> inputs() {
        return Stream.concat(product.inputs().stream(), bias.map(sizes -> new Slot("bias", sizes)).stream())
                .toList();
    }

    /** The weights are scaled down as a real layer's are, or every sum would lie where the activation is straight. */
    @Override
    public List<Dense> draw(String kind, long seed, boolean wide) {
        List<Dense> operands = product.draw(kind, seed, wide);
        double scale = Math.scalb(1.0, -Math.getExponent(Math.sqrt(depth())));
        return Stream.concat(
                        Stream.of(
                                operands.get(0),
                                product instanceof QuantisedLinear
                                        ? operands.get(1)
                                        : operands.get(1).map(wide, value -> value * scale)),
                        bias
                                .map(sizes -> SeededOperands.draw(
                                        "normal", sizes, false, wide, SeededOperands.random(this, seed, 2)))
                                .stream())
                .toList();
    }

    @Override
    public List<Integer> resultSizes() {
        return product.resultSizes();
    }

    @Override
    public List<String> axes() {
        return product.axes();
    }

    @Override
    public int parts() {
        return product.parts();
    }

    @Override
    public Size partSize() {
        return product.partSize();
    }

    @Override
    public int indexInC(int part, int row, int column) {
        return product.indexInC(part, row, column);
    }

    @Override
    public String partName(int part) {
        return product.partName(part);
    }

    @Override
    public boolean isInRowOrder() {
        return product.isInRowOrder();
    }

    @Override
    public int depth() {
        return product.depth();
    }

    @Override
    public double multiplyAdds() {
        return product.multiplyAdds();
    }

    @Override
    public long elements() {
        return product.elements();
    }

    @Override
    public String toString() {
        return product
                + bias.map(sizes -> sizes.equals(usualBias(product)) ? ",bias" : ",bias=" + Sizes.spell(sizes))
                        .orElse("")
                + (activation == Activation.NONE ? "" : "," + activation);
    }

    @Override
    public List<String> kinds() {
        return product.kinds();
    }
}
