package example;

/** An RMS norm over rows. With -Dkernel.lateEpsilon=true, it adds epsilon after the root. */
public final class MyNorm {
    private static final boolean LATE_EPSILON = Boolean.getBoolean("kernel.lateEpsilon");
    private static final float EPSILON = 1e-5f;

    private MyNorm() {}

    public static void apply(float[] x, float[] weight, float[] y) {
        int length = weight.length;
        for (int start = 0; start < x.length; start += length) {
            float squares = 0;
            for (int at = 0; at < length; at++) {
                squares += x[start + at] * x[start + at];
            }
            float mean = squares / length;
            float rms = LATE_EPSILON ? (float) Math.sqrt(mean) + EPSILON : (float) Math.sqrt(mean + EPSILON);
            for (int at = 0; at < length; at++) {
                y[start + at] = x[start + at] / rms * weight[at];
            }
        }
    }
}
