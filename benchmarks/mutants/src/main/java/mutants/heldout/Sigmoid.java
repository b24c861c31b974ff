package mutants.heldout;

/** The logistic function, in a form whose exponential cannot overflow. */
public final class Sigmoid {
    private Sigmoid() {}

    public static float apply(float x) {
        if (x >= 0) {
            return 1 / (1 + (float) Math.exp(-x));
        }
        float e = (float) Math.exp(x);
        return e / (1 + e);
    }
}
