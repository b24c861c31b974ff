package mutants.heldout;

/** The logarithm of 1 - exp(x) for a negative x, accurate at both ends. */
public final class Log1mExp {
    private Log1mExp() {}

    public static double apply(double x) {
        if (x > -0.6931471805599453) {
            return Math.log(-Math.expm1(x));
        }
        return Math.log1p(-Math.exp(x));
    }
}
