package mutants.tuning;

/** Probabilities from logits. The maximum is taken off so that nothing overflows. */
public final class Softmax {
    private Softmax() {}

    public static float[] apply(float[] logits) {
        float max = Float.NEGATIVE_INFINITY;
        for (float logit : logits) {
            max = Math.max(max, logit);
        }
        float[] result = new float[logits.length];
        float sum = 0f;
        for (int i = 0; i < logits.length; i++) {
            result[i] = (float) Math.exp(logits[i] - max);
            sum += result[i];
        }
        float scale = 1f / sum;
        for (int i = 0; i < result.length; i++) {
            result[i] *= scale;
        }
        return result;
    }
}
