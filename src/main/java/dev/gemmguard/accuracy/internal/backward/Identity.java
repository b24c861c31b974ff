package dev.gemmguard.accuracy.internal.backward;

import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.solver.Factorisation;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Optional;

/**
 * A product of a factorisation's results, and what it must equal.
 *
 * @param resultName the product, in words
 * @param sizes for each element, the size of the terms that a stable method's errors are relative to
 * @param condition the matrix's condition number, or NaN where it was not computed
 * @param doubt why the results are not known to be right even if the identity holds
 */
public record Identity(
        Factorisation of,
        String resultName,
        Dense product,
        Dense target,
        Dense sizes,
        double condition,
        Optional<String> doubt)
        implements Computation {
    Identity inDoubt(Optional<String> why) {
        return new Identity(of, resultName, product, target, sizes, condition, why);
    }

    @Override
    public List<Slot> inputs() {
        return of.inputs();
    }

    @Override
    public List<Integer> resultSizes() {
        return List.of(target.rows(), target.columns());
    }

    @Override
    public List<String> axes() {
        return List.of(resultName + " at row", "column");
    }

    @Override
    public int depth() {
        return of.depth();
    }

    @Override
    public double multiplyAdds() {
        return of.multiplyAdds();
    }

    @Override
    public long elements() {
        return of.elements();
    }

    @Override
    public List<Dense> draw(String kind, long seed, boolean wide) {
        return of.draw(kind, seed, wide);
    }

    @Override
    public String toString() {
        return of.toString();
    }
}
