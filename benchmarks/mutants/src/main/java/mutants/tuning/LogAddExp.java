package mutants.tuning;

/** Adds two numbers that are given as logarithms. */
public final class LogAddExp {
    private static final double LN2 = 0.6931471805599453;

    private LogAddExp() {}

    public static double apply(double a, double b) {
        // Equal infinities have no difference.
        if (a == b) {
            return a + LN2;
        }
        if (a > b) {
            return a + Math.log1p(Math.exp(b - a));
        }
        return b + Math.log1p(Math.exp(a - b));
    }
}
