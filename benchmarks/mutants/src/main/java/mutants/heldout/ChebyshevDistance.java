package mutants.heldout;

/** The largest absolute difference of two vectors, unrolled by two. */
public final class ChebyshevDistance {
    private ChebyshevDistance() {}

    public static float apply(float[] a, float[] b) {
        float even = 0;
        float odd = 0;
        int bound = a.length & ~1;
        for (int i = 0; i < bound; i += 2) {
            even = Math.max(even, Math.abs(a[i] - b[i]));
            odd = Math.max(odd, Math.abs(a[i + 1] - b[i + 1]));
        }
        if (bound < a.length) {
            even = Math.max(even, Math.abs(a[bound] - b[bound]));
        }
        return Math.max(even, odd);
    }
}
