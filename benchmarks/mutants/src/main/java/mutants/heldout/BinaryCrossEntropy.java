package mutants.heldout;

/** The binary cross-entropy of a logit against a target between 0 and 1. */
public final class BinaryCrossEntropy {
    private BinaryCrossEntropy() {}

    public static float apply(float logit, float target) {
        float tail = (float) Math.log1p(Math.exp(-Math.abs(logit)));
        return Math.max(logit, 0) - logit * target + tail;
    }
}
