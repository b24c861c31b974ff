package mutants.heldout;

/** The function sin(x) / x, by its series near zero. */
public final class Sinc {
    private Sinc() {}

    public static double apply(double x) {
        if (Math.abs(x) < 0.005) {
            double square = x * x;
            return 1 - square / 6 * (1 - square / 20);
        }
        return Math.sin(x) / x;
    }
}
