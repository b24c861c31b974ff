package mutants.heldout;

/** The integral of samples y at the points x, by the trapezoidal rule. */
public final class Trapezoid {
    private Trapezoid() {}

    public static double apply(double[] y, double[] x) {
        double sum = 0;
        for (int i = 1; i < y.length; i++) {
            sum += (x[i] - x[i - 1]) * (y[i] + y[i - 1]);
        }
        return sum / 2;
    }
}
