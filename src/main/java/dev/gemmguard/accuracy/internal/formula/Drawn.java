package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.tensor.internal.Dense;

/**
 * A step's exact values, and in each draw how far an honest kernel's are from them, to first order. A move is NaN where the
 * formula itself has overflowed, so that nothing is known of a kernel's value.
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record Drawn(Dense values, double[][] moves) {
    static Drawn exact(Dense values) {
        return new Drawn(values, new double[0][]);
    }

    boolean isExact() {
        return moves.length == 0;
    }

    /** Each element's RMS move. */
    double[] deviations() {
        double[] deviations = new double[values.size()];
        for (double[] draw : moves) {
            for (int at = 0; at < deviations.length; at++) {
                deviations[at] += draw[at] * draw[at];
            }
        }
        double perDraw = 1.0 / Math.max(1, moves.length);
        for (int at = 0; at < deviations.length; at++) {
            deviations[at] = Math.sqrt(deviations[at] * perDraw);
        }
        return deviations;
    }
}
