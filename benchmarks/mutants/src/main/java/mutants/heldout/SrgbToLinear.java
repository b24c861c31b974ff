package mutants.heldout;

/** Decodes an sRGB channel between 0 and 1 to linear light. */
public final class SrgbToLinear {
    private SrgbToLinear() {}

    public static float apply(float channel) {
        if (channel <= 0.04045f) {
            return channel / 12.92f;
        }
        return (float) Math.pow((channel + 0.055f) / 1.055f, 2.4);
    }
}
