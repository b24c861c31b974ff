package mutants.heldout;

/** The root mean square of a signal, summed pairwise. */
public final class PairwiseRms {
    private PairwiseRms() {}

    public static float apply(float[] x) {
        return (float) Math.sqrt(energy(x, 0, x.length) / x.length);
    }

    private static float energy(float[] x, int from, int to) {
        if (to - from > 32) {
            int middle = (from + to) >>> 1;
            return energy(x, from, middle) + energy(x, middle, to);
        }
        float sum = 0;
        for (int i = from; i < to; i++) {
            sum += x[i] * x[i];
        }
        return sum;
    }
}
