package mutants.heldout;

/** The weight of Keys's cubic interpolation, with a = -0.5, at a distance from a sample. */
public final class CubicWeight {
    private CubicWeight() {}

    public static float apply(float x) {
        float t = Math.abs(x);
        if (t < 1) {
            return (1.5f * t - 2.5f) * t * t + 1;
        }
        if (t < 2) {
            return ((-0.5f * t + 2.5f) * t - 4) * t + 2;
        }
        return 0;
    }
}
