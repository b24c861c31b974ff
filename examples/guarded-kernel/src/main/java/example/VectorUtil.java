package example;

/** Distances for a vector search. */
public final class VectorUtil {
    private VectorUtil() {}

    public static float cosine(float[] a, float[] b) {
        return (float) (dot(a, b) / Math.sqrt((double) dot(a, a) * dot(b, b)));
    }

    /** Two sums, so that the processor can overlap them. */
    private static float dot(float[] a, float[] b) {
        float even = 0;
        float odd = 0;
        int at = 0;
        for (; at + 1 < a.length; at += 2) {
            even += a[at] * b[at];
            odd += a[at + 1] * b[at + 1];
        }
        return at < a.length ? even + odd + a[at] * b[at] : even + odd;
    }
}
