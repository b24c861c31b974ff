package mutants.tuning;

/** A softmax that finds its maximum and its sum in one pass. */
public final class OnlineSoftmax {
    private OnlineSoftmax() {}

    public static float[] apply(float[] logits) {
        float max = Float.NEGATIVE_INFINITY;
        float sum = 0f;
        for (float logit : logits) {
            if (logit > max) {
                sum = sum * (float) Math.exp(max - logit) + 1f;
                max = logit;
            } else if (logit != Float.NEGATIVE_INFINITY) {
                // A masked logit adds nothing.
                sum += (float) Math.exp(logit - max);
            }
        }
        float[] result = new float[logits.length];
        for (int i = 0; i < logits.length; i++) {
            result[i] = (float) Math.exp(logits[i] - max) / sum;
        }
        return result;
    }
}
