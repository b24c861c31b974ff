package dev.gemmguard.accuracy.internal;

import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;

/** The dot product behind one element, ready to be computed in other arithmetic. */
final class Dot {
    private final double[] a;
    private final double[] b;

    Dot(Reference reference, int index) {
        a = reference.a.row(index / reference.b.columns());
        b = reference.b.column(index % reference.b.columns());
    }

    /** With the mode's input and output roundings, and no error from adding. */
    double ideal(Recipe mode) {
        double sum = 0;
        for (int p = 0; p < a.length; p++) {
            sum += mode.a().keep(a[p], mode.rounding()) * mode.b().keep(b[p], mode.rounding());
            if (!mode.multiplies(1, 1)) {
                sum -= mode.a().term(a[p], 1, mode.rounding()) * mode.b().term(b[p], 1, mode.rounding());
            }
        }
        return mode.result().round(sum);
    }

    double on(Emulator emulator) {
        return emulator.product(Dense.wrap(1, a.length, a), Dense.wrap(b.length, 1, b))
                .at(0);
    }
}
