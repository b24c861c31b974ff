package dev.gemmguard.operation.internal.product;

/**
 * Winograd's method along one axis: so many outputs of so many taps, from one product for each interpolation point. The
 * matrices are those of Lavin and Gray (2016), with the fractions on the weights' side.
 */
public final class ToomCook {
    private static final double[] POINTS = {0, 1, -1, 2, -2, 0.5, -0.5};

    /** The points above, and infinity. More would lose too much for any library. */
    static final int MOST_POINTS = POINTS.length + 1;

    final int outputs;
    final int taps;
    final int points;
    final double[][] ofInput;
    final double[][] ofWeights;
    final double[][] toOutput;

    ToomCook(int outputs, int taps) {
        this.outputs = outputs;
        this.taps = taps;
        points = outputs + taps - 1;
        ofInput = new double[points][];
        ofWeights = new double[points][taps];
        toOutput = new double[outputs][points];
        int infinity = points - 1;
        for (int point = 0; point < infinity; point++) {
            ofInput[point] = withRootsExcept(point);
            double atPoint = 0;
            for (int power = 0; power < points; power++) {
                atPoint += ofInput[point][power] * Math.pow(POINTS[point], power);
            }
            for (int tap = 0; tap < taps; tap++) {
                ofWeights[point][tap] = Math.pow(POINTS[point], tap) / atPoint;
            }
            for (int output = 0; output < outputs; output++) {
                toOutput[output][point] = Math.pow(POINTS[point], output);
            }
        }
        ofInput[infinity] = withRootsExcept(infinity);
        ofWeights[infinity][taps - 1] = 1;
        toOutput[outputs - 1][infinity] = 1;
    }

    /** The coefficients of the polynomial that is zero at every other finite point. */
    private double[] withRootsExcept(int skipped) {
        double[] coefficients = new double[points];
        coefficients[0] = 1;
        for (int root = 0; root < points - 1; root++) {
            for (int power = points - 1; power >= 0 && root != skipped; power--) {
                coefficients[power] = (power > 0 ? coefficients[power - 1] : 0) - POINTS[root] * coefficients[power];
            }
        }
        return coefficients;
    }
}
