package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.reference.Extent;
import dev.gemmguard.accuracy.internal.reference.Float64Product;
import dev.gemmguard.accuracy.internal.reference.Multiplier;
import dev.gemmguard.accuracy.internal.reference.RowMap;
import dev.gemmguard.formula.internal.Matrices;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;

/**
 * The products of one formula, from EJML or, where the formula has enough of them, from OpenBLAS.
 *
 * @param mayBeRough whether products that only give scales may be in float32, whose range a language model's values fit
 */
record Products(Multiplier multiplier, boolean mayBeRough) {
    /** In a rough product, the first factor's largest value is two to this power, which leaves room for any second factor. */
    private static final int ROUGH_EXPONENT = -20;
    /** A check takes about this many products for each of the formula's own. */
    private static final int PASSES = 16;

    static Products of(FormulaLayer layer) {
        return new Products(
                Multiplier.of(PASSES * layer.multiplyAdds()), layer.decoder().isPresent());
    }

    double[] reference(Dense a, Dense b) {
        return multiplier.at(a, b).reference(a, b);
    }

    /** For the moves of the draws, which need few digits. */
    double[] ofMoves(Dense a, Dense b) {
        return isRough(a, b) ? rough(a, RowMap.NONE, b, RowMap.NONE, 1) : reference(a, b);
    }

    private boolean isRough(Dense a, Dense b) {
        return mayBeRough && multiplier.at(a, b) == Multiplier.OPENBLAS;
    }

    /** Each operand is mapped, and then raised to the first or the second power. */
    private double[] rough(Dense a, RowMap ofA, Dense b, RowMap ofB, int power) {
        double factor = FloatFormat.powerOfTwo(ROUGH_EXPONENT
                - Math.max(Float.MIN_EXPONENT, Extent.of(List.of(a)).exponent()));
        RowMap scaled = row -> {
            ofA.apply(row);
            RowMap.scale(row, factor);
        };
        double[] sums = power == 1
                ? multiplier.rough(a, scaled, b, ofB)
                : multiplier.rough(a, squared(scaled), b, squared(ofB));
        RowMap.scale(sums, Math.pow(factor, -power));
        return sums;
    }

    /** A float64 kernel needs a reference that is better than its own sums. */
    Matrices.Multiply referenceFor(Recipe mode) {
        return (a, b) -> mode.isWide() && (double) a.size() * b.columns() <= Float64Product.LARGEST_COMPENSATED
                ? Float64Product.compensated(a, b)
                : reference(a, b);
    }

    /** The sums of the squared terms, after each operand has been mapped. */
    Matrices.Multiply squares(RowMap ofA, RowMap ofB) {
        return (a, b) ->
                isRough(a, b) ? rough(a, ofA, b, ofB, 2) : multiplier.at(a, b).wide(a, squared(ofA), b, squared(ofB));
    }

    private static RowMap squared(RowMap first) {
        return row -> {
            first.apply(row);
            RowMap.SQUARE.apply(row);
        };
    }
}
