package dev.gemmguard.operation.internal.product;

import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** An operation seen as one or more plain products of one shape, through the indices of its operands. */
public interface Lowering extends Computation {
    /** The product inside an operation that is one, with at most a step for each element after it. */
    static Optional<Lowering> inside(Computation computation) {
        if (computation instanceof Fused fused) {
            return Optional.of(fused.product());
        }
        return computation instanceof Lowering product ? Optional.of(product) : Optional.empty();
    }

    static Lowering plain(int m, int n, int k) {
        return new Stacked(1, new Dims(m, n, k), false);
    }

    @Override
    default Size partSize() {
        return new Size(shape().m(), shape().n());
    }

    /** The shape of each part. */
    Dims shape();

    List<Integer> sizesOfA();

    List<Integer> sizesOfB();

    @Override
    default List<Slot> inputs() {
        return List.of(new Slot("A", sizesOfA()), new Slot("B", sizesOfB()));
    }

    @Override
    default int depth() {
        return shape().k();
    }

    @Override
    default List<Dense> draw(String kind, long seed, boolean wide) {
        return Stream.of(true, false)
                .map(isA -> SeededFactors.generate(kind, this, seed, isA, wide))
                .toList();
    }

    /** Where an element of a part's A lies in the operand, or -1 if it is padding. */
    int indexInA(int part, int row, int position);

    int indexInB(int part, int position, int column);

    /** Inputs whose products are the sums that a fast algorithm forms; none where the direct budget holds. */
    default List<List<Dense>> intermediates(List<Dense> inputs, Recipe.Algorithm algorithm) {
        return List.of();
    }

    /** Whether each part's A can be set freely, as a probe needs. */
    default boolean isProbeable() {
        return true;
    }

    /** Whether the operands are already the one part's matrices. */
    default boolean isPlain() {
        return false;
    }

    @Override
    default double multiplyAdds() {
        return (double) parts() * shape().m() * shape().n() * shape().k();
    }

    /** The elements in A, B and the result together, once lowered. */
    @Override
    default long elements() {
        Dims shape = shape();
        return parts() * ((long) shape.k() * (shape.m() + shape.n()) + (long) shape.m() * shape.n());
    }

    default Dense lowerA(Dense a, int part) {
        return isPlain()
                ? a
                : Dense.generate(shape().m(), shape().k(), a.isWide(), (row, position) -> {
                    int index = indexInA(part, row, position);
                    return index < 0 ? 0 : a.at(index);
                });
    }

    default Dense lowerB(Dense b, int part) {
        return isPlain()
                ? b
                : Dense.generate(
                        shape().k(),
                        shape().n(),
                        b.isWide(),
                        (position, column) -> b.at(indexInB(part, position, column)));
    }
}
