package mutants.tuning;

/** The mean Huber loss. It is quadratic for small errors and linear for large ones. */
public final class HuberLoss {
    private static final float DELTA = 1.35f;

    private HuberLoss() {}

    public static float apply(float[] predicted, float[] target) {
        float sum = 0f;
        for (int i = 0; i < predicted.length; i++) {
            float error = Math.abs(predicted[i] - target[i]);
            if (error < DELTA) {
                sum += 0.5f * error * error;
            } else {
                sum += DELTA * (error - 0.5f * DELTA);
            }
        }
        return sum / predicted.length;
    }
}
