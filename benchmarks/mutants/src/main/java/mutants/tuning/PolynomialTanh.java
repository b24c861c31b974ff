package mutants.tuning;

/** The hyperbolic tangent, with Cephes' polynomial near zero. */
public final class PolynomialTanh {
    private PolynomialTanh() {}

    public static float apply(float x) {
        float magnitude = Math.abs(x);
        if (magnitude > 9.1f) {
            return Math.copySign(1f, x);
        }
        if (magnitude >= 0.625f) {
            float e = (float) Math.exp(2f * magnitude);
            return Math.copySign(1f - 2f / (e + 1f), x);
        }
        float z = x * x;
        float p = -5.70498872745e-3f;
        p = p * z + 2.06390887954e-2f;
        p = p * z - 5.37397155531e-2f;
        p = p * z + 1.33314422036e-1f;
        p = p * z - 3.33332819422e-1f;
        return p * z * x + x;
    }
}
