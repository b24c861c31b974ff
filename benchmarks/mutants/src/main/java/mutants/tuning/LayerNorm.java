package mutants.tuning;

/** Layer normalisation with a two-pass variance. */
public final class LayerNorm {
    private static final float EPSILON = 1e-5f;

    private LayerNorm() {}

    public static float[] apply(float[] x, float[] weight, float[] bias) {
        int n = x.length;
        float sum = 0f;
        for (float value : x) {
            sum += value;
        }
        float mean = sum / n;
        float squares = 0f;
        for (float value : x) {
            float deviation = value - mean;
            squares += deviation * deviation;
        }
        float scale = 1f / (float) Math.sqrt(squares / n + EPSILON);
        float[] result = new float[n];
        for (int i = 0; i < n; i++) {
            result[i] = (x[i] - mean) * scale * weight[i] + bias[i];
        }
        return result;
    }
}
