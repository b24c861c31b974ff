package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.internal.RowSums;
import java.util.Arrays;

/**
 * Steadies the deviations of logits. Each is the error of one token's state, seen along one row of the last weight, so it is
 * near a factor for its row times one for its column. Among millions, a few draws make some far too small by chance.
 */
final class PooledDeviations {
    /** Large enough that no honest error reaches its limit, and small enough to leave most deviations their own. */
    private static final double LEAST_SHARE = 0.8;

    private PooledDeviations() {}

    static void raise(double[] deviations, int length) {
        int rows = deviations.length / length;
        double[] ofRows = new double[rows];
        double[] ofColumns = new double[length];
        for (int row = 0; row < rows; row++) {
            double[] own = Arrays.copyOfRange(deviations, row * length, (row + 1) * length);
            ofRows[row] = Math.sqrt(RowSums.dot(own, own) / length);
            for (int column = 0; column < length; column++) {
                ofColumns[column] += Math.pow(own[column] / ofRows[row], 2) / rows;
            }
        }
        for (int at = 0; at < deviations.length; at++) {
            double least = LEAST_SHARE * ofRows[at / length] * Math.sqrt(ofColumns[at % length]);
            if (least > deviations[at]) {
                deviations[at] = least;
            }
        }
    }
}
