package mutants.tuning;

/** Scales a vector to unit length. A zero vector stays zero. */
public final class L2Normalize {
    private static final float LEAST_NORM = 1e-12f;

    private L2Normalize() {}

    public static float[] apply(float[] x) {
        float squares = 0f;
        for (float value : x) {
            squares += value * value;
        }
        float norm = Math.max((float) Math.sqrt(squares), LEAST_NORM);
        float[] result = new float[x.length];
        for (int i = 0; i < x.length; i++) {
            result[i] = x[i] / norm;
        }
        return result;
    }
}
