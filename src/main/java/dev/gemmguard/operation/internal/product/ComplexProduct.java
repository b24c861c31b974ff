package dev.gemmguard.operation.internal.product;

import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;
import java.util.stream.Stream;

/** A complex product as a real one of twice the depth and width. Each number is stored as its real and its imaginary part. */
public record ComplexProduct(Matmul of, boolean conjugateA, boolean conjugateB) implements Lowering {
    public ComplexProduct {
        Stream.of(of.sizesOfA(), of.sizesOfB(), of.resultSizes())
                .forEach(sizes -> Sizes.count(Sizes.followedBy(sizes, 2)));
    }

    @Override
    public int parts() {
        return of.parts();
    }

    @Override
    public Dims shape() {
        return new Dims(of.shape().m(), 2 * of.shape().n(), 2 * of.shape().k());
    }

    @Override
    public List<Integer> sizesOfA() {
        return Sizes.followedBy(of.sizesOfA(), 2);
    }

    @Override
    public List<Integer> sizesOfB() {
        return Sizes.followedBy(of.sizesOfB(), 2);
    }

    @Override
    public List<Integer> resultSizes() {
        return Sizes.followedBy(of.resultSizes(), 2);
    }

    @Override
    public List<String> axes() {
        return Stream.concat(of.axes().stream(), Stream.of("component")).toList();
    }

    @Override
    public int indexInA(int part, int row, int position) {
        return 2 * of.indexInA(part, row, position / 2) + position % 2;
    }

    @Override
    public int indexInB(int part, int position, int column) {
        return 2 * of.indexInB(part, position / 2, column / 2) + (position + column) % 2;
    }

    @Override
    public Dense lowerB(Dense b, int part) {
        // A's conjugation is a change of sign in the rows of B that its imaginary parts meet.
        return Dense.generate(shape().k(), shape().n(), b.isWide(), (position, column) -> {
            boolean imaginary = (position + column) % 2 == 1;
            boolean negated =
                    (imaginary && conjugateB) ^ (imaginary && position % 2 == 1) ^ (conjugateA && position % 2 == 1);
            return (negated ? -1 : 1) * b.at(indexInB(part, position, column));
        });
    }

    @Override
    public boolean isProbeable() {
        return false;
    }

    /** The three real products: of the real parts, of the imaginary parts, and of their sums. Each may reach either component. */
    @Override
    public List<List<Dense>> intermediates(List<Dense> inputs, Recipe.Algorithm algorithm) {
        return algorithm != Recipe.Algorithm.THREE_PRODUCTS
                ? List.of()
                : Stream.of(new int[] {1, 0}, new int[] {0, 1}, new int[] {1, 1})
                        .map(weights -> List.of(
                                combined(inputs.get(0), weights[0], conjugateA ? -weights[1] : weights[1], 0),
                                combined(inputs.get(1), weights[0], conjugateB ? -weights[1] : weights[1], 1)))
                        .toList();
    }

    private static Dense combined(Dense pairs, int ofReal, int ofImaginary, int inImaginary) {
        return Dense.generate(
                pairs.rows(),
                2,
                true,
                (row, column) -> (column == 0 ? 1 : inImaginary)
                        * (ofReal * pairs.get(row, 0) + ofImaginary * pairs.get(row, 1)));
    }

    @Override
    public String toString() {
        return "complex:" + Sizes.spell(of.sizesOfA()) + ":" + Sizes.spell(of.sizesOfB())
                + of.forms(conjugateA, conjugateB);
    }
}
