package mutants.tuning;

/** The exponential linear unit, with an alpha of one. */
public final class Elu {
    private Elu() {}

    public static float apply(float x) {
        if (x > 0f) {
            return x;
        }
        return (float) Math.expm1(x);
    }
}
