package mutants.tuning;

/** A dot product that is unrolled by eight, over four accumulators. */
public final class UnrolledDot {
    private UnrolledDot() {}

    public static float apply(float[] a, float[] b) {
        float s0 = 0f, s1 = 0f, s2 = 0f, s3 = 0f;
        int bound = a.length & ~7;
        int i = 0;
        for (; i < bound; i += 8) {
            s0 += a[i] * b[i] + a[i + 4] * b[i + 4];
            s1 += a[i + 1] * b[i + 1] + a[i + 5] * b[i + 5];
            s2 += a[i + 2] * b[i + 2] + a[i + 6] * b[i + 6];
            s3 += a[i + 3] * b[i + 3] + a[i + 7] * b[i + 7];
        }
        float sum = (s0 + s1) + (s2 + s3);
        for (; i < a.length; i++) {
            sum += a[i] * b[i];
        }
        return sum;
    }
}
