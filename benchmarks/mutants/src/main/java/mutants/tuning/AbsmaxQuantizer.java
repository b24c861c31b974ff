package mutants.tuning;

/** Symmetric int8 codes, held as floats. The largest magnitude maps to 127. */
public final class AbsmaxQuantizer {
    private static final float LARGEST_CODE = 127f;
    private static final float LEAST_ABSMAX = 1e-10f;

    private AbsmaxQuantizer() {}

    public static float[] apply(float[] x) {
        float absmax = 0f;
        for (float value : x) {
            absmax = Math.max(absmax, Math.abs(value));
        }
        float scale = LARGEST_CODE / Math.max(absmax, LEAST_ABSMAX);
        float[] codes = new float[x.length];
        for (int i = 0; i < x.length; i++) {
            codes[i] = (float) Math.rint(x[i] * scale);
        }
        return codes;
    }
}
