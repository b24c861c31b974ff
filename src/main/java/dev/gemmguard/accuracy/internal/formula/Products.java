package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.reference.Float64Product;
import dev.gemmguard.accuracy.internal.reference.Multiplier;
import dev.gemmguard.accuracy.internal.reference.RowMap;
import dev.gemmguard.formula.internal.Matrices;
import dev.gemmguard.operation.internal.FormulaLayer;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;

/** The float64 products of one formula, from EJML or, where the formula has enough of them, from OpenBLAS. */
record Products(Multiplier multiplier) {
    /** A check takes about this many products for each of the formula's own. */
    private static final int PASSES = 16;

    static Products of(FormulaLayer layer) {
        return new Products(Multiplier.of(PASSES * layer.multiplyAdds()));
    }

    double[] reference(Dense a, Dense b) {
        return multiplier.at(a, b).reference(a, b);
    }

    /** A float64 kernel needs a reference that is better than its own sums. */
    Matrices.Multiply referenceFor(Recipe mode) {
        return (a, b) -> mode.isWide() && (double) a.size() * b.columns() <= Float64Product.LARGEST_COMPENSATED
                ? Float64Product.compensated(a, b)
                : reference(a, b);
    }

    /** The sums of the squared terms, after each operand has been mapped. */
    Matrices.Multiply squares(RowMap ofA, RowMap ofB) {
        return (a, b) -> multiplier.at(a, b).wide(a, squared(ofA), b, squared(ofB));
    }

    private static RowMap squared(RowMap first) {
        return row -> {
            first.apply(row);
            RowMap.SQUARE.apply(row);
        };
    }
}
