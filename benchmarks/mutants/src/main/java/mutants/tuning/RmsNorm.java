package mutants.tuning;

/** Scales a row by its root mean square and a weight. The sum is unrolled by four. */
public final class RmsNorm {
    private static final float EPSILON = 1e-6f;

    private RmsNorm() {}

    public static float[] apply(float[] x, float[] weight) {
        int n = x.length;
        float s0 = 0f, s1 = 0f, s2 = 0f, s3 = 0f;
        int i = 0;
        for (; i + 4 <= n; i += 4) {
            s0 += x[i] * x[i];
            s1 += x[i + 1] * x[i + 1];
            s2 += x[i + 2] * x[i + 2];
            s3 += x[i + 3] * x[i + 3];
        }
        float squares = (s0 + s1) + (s2 + s3);
        for (; i < n; i++) {
            squares += x[i] * x[i];
        }
        float scale = 1f / (float) Math.sqrt(squares / n + EPSILON);
        float[] result = new float[n];
        for (int j = 0; j < n; j++) {
            result[j] = x[j] * scale * weight[j];
        }
        return result;
    }
}
