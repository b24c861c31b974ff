package mutants.tuning;

/** The cosine of the angle between two vectors. It is zero if either vector is zero. */
public final class CosineSimilarity {
    private static final float LEAST_NORM = 1e-8f;

    private CosineSimilarity() {}

    public static float apply(float[] a, float[] b) {
        float dot = 0f;
        float squaresA = 0f;
        float squaresB = 0f;
        for (int i = 0; i < a.length; i++) {
            dot += a[i] * b[i];
            squaresA += a[i] * a[i];
            squaresB += b[i] * b[i];
        }
        float normA = Math.max((float) Math.sqrt(squaresA), LEAST_NORM);
        float normB = Math.max((float) Math.sqrt(squaresB), LEAST_NORM);
        return dot / (normA * normB);
    }
}
