package mutants.heldout;

/** The proximal step of the L1 norm, which moves a value towards zero by 0.5. */
public final class SoftThreshold {
    private SoftThreshold() {}

    public static float apply(float x) {
        if (x > 0.5f) {
            return x - 0.5f;
        }
        if (x < -0.5f) {
            return x + 0.5f;
        }
        return 0;
    }
}
