package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import org.apache.commons.numbers.core.Norm;

/**
 * A step's exact values, and in each draw how far a possible run's are from them. Moves are kept apart from the values, so
 * that errors below float64's last place still count. Where an exact value is not finite, a move that is not zero stands for
 * the run's own value.
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record StepValues(Dense values, double[][] moves) {
    /** Squares below this may have lost their digits. */
    private static final double SMALLEST_SQUARE = 0x1p-900;

    static double valueOf(double exact, double move) {
        if (Double.isFinite(exact)) {
            return exact + move;
        }
        return move == 0 ? exact : move == Double.MIN_VALUE ? 0 : move;
    }

    static double moveOf(double exact, double value) {
        if (Double.isFinite(exact)) {
            return value - exact;
        }
        return Double.compare(exact, value) == 0 ? 0 : value == 0 ? Double.MIN_VALUE : value;
    }

    static boolean areFinite(double[] values) {
        for (double value : values) {
            if (!Double.isFinite(value)) {
                return false;
            }
        }
        return true;
    }

    boolean isExact() {
        return moves.length == 0;
    }

    boolean movesIn(int draw) {
        return !isExact() && Arrays.stream(moves[draw]).anyMatch(move -> move != 0);
    }

    /** One run's values. */
    Dense in(int draw) {
        if (isExact()) {
            return values;
        }
        double[] run = values.toDoubles();
        for (int at = 0; at < run.length; at++) {
            run[at] = valueOf(run[at], moves[draw][at]);
        }
        return Dense.wrap(1, run.length, run);
    }

    /** Each element's RMS move. */
    double[] deviations() {
        double[] deviations = new double[values.size()];
        if (isExact()) {
            return deviations;
        }
        for (double[] draw : moves) {
            for (int at = 0; at < deviations.length; at++) {
                deviations[at] += draw[at] * draw[at];
            }
        }
        double perDraw = 1 / Math.sqrt(moves.length);
        double[] ofOne = new double[moves.length];
        for (int at = 0; at < deviations.length; at++) {
            boolean isInRange = deviations[at] > SMALLEST_SQUARE && deviations[at] < Double.MAX_VALUE;
            deviations[at] = perDraw * (isInRange ? Math.sqrt(deviations[at]) : Norm.L2.of(movesOf(at, ofOne)));
        }
        return deviations;
    }

    /** Fills an array with one element's move in each draw. */
    double[] movesOf(int at, double[] into) {
        for (int draw = 0; draw < moves.length; draw++) {
            into[draw] = moves[draw][at];
        }
        return into;
    }
}
