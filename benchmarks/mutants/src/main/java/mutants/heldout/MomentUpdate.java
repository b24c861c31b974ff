package mutants.heldout;

/** Adam's running average of squared gradients, unrolled by four. */
public final class MomentUpdate {
    private MomentUpdate() {}

    public static float[] apply(float[] moment, float[] gradient) {
        int n = moment.length;
        float[] next = new float[n];
        int bound = n - n % 4;
        for (int i = 0; i < bound; i += 4) {
            next[i] = update(moment[i], gradient[i]);
            next[i + 1] = update(moment[i + 1], gradient[i + 1]);
            next[i + 2] = update(moment[i + 2], gradient[i + 2]);
            next[i + 3] = update(moment[i + 3], gradient[i + 3]);
        }
        for (int i = bound; i < n; i++) {
            next[i] = update(moment[i], gradient[i]);
        }
        return next;
    }

    private static float update(float moment, float gradient) {
        return 0.999f * moment + 0.001f * gradient * gradient;
    }
}
