package mutants.tuning;

/** A fast exponential, with a relative error below 4e-6. */
public final class PolynomialExp {
    private static final float LOG2_E = 1.44269504f;
    private static final float LN2_HIGH = 0.693359375f;
    private static final float LN2_LOW = -2.12194440e-4f;

    private PolynomialExp() {}

    public static float apply(float x) {
        if (x > 89f) {
            return Float.POSITIVE_INFINITY;
        }
        if (x < -104f) {
            return 0f;
        }
        // The argument is split into n ln 2 and a small remainder.
        int n = Math.round(x * LOG2_E);
        float r = (x - n * LN2_HIGH) - n * LN2_LOW;
        float p = 1f / 120f;
        p = p * r + 1f / 24f;
        p = p * r + 1f / 6f;
        p = p * r + 0.5f;
        p = p * r + 1f;
        p = p * r + 1f;
        return Math.scalb(p, n);
    }
}
