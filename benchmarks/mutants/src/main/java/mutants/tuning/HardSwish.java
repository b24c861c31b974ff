package mutants.tuning;

/** MobileNetV3's piecewise stand-in for swish. */
public final class HardSwish {
    private HardSwish() {}

    public static float apply(float x) {
        if (x <= -3f) {
            return 0f;
        }
        if (x >= 3f) {
            return x;
        }
        return x * (x + 3f) / 6f;
    }
}
