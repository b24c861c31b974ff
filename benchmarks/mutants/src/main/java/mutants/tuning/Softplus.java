package mutants.tuning;

/** log(1 + exp(x)), with shortcuts in both tails. */
public final class Softplus {
    private static final float THRESHOLD = 20f;

    private Softplus() {}

    public static float apply(float x) {
        if (x > THRESHOLD) {
            return x;
        }
        if (x < -THRESHOLD) {
            return (float) Math.exp(x);
        }
        return (float) Math.log1p(Math.exp(x));
    }
}
