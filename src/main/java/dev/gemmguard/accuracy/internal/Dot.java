package dev.gemmguard.accuracy.internal;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.internal.Dense;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;

/** The dot product behind one element, ready to be computed in other arithmetic. */
final class Dot {
    private final double[] a;
    private final double[] b;

    Dot(Reference reference, int index) {
        a = reference.a.row(index / reference.b.columns());
        b = reference.b.column(index % reference.b.columns());
    }

    /** With the mode's input and output roundings, and no error from adding. */
    double ideal(Recipe recipe, Rounding rounding, boolean roundsA, boolean roundsB) {
        double sum = 0;
        for (int p = 0; p < a.length; p++) {
            sum += (roundsA ? recipe.keep(a[p], rounding) : a[p]) * (roundsB ? recipe.keep(b[p], rounding) : b[p]);
            if (recipe.terms() == 2) {
                sum -= recipe.term(a[p], 1, rounding) * recipe.term(b[p], 1, rounding);
            }
        }
        return recipe.output().round(sum);
    }

    double on(Gemm gemm) {
        return gemm.multiply(Dense.wrap(1, a.length, a), Dense.wrap(b.length, 1, b))
                .get(0, 0);
    }
}
