package mutants.heldout;

/** Maps a row onto the range from 0 to 1, and a constant row to zeros. */
public final class MinMaxScale {
    private MinMaxScale() {}

    public static float[] apply(float[] x) {
        float least = x[0];
        float most = x[0];
        for (int i = 1; i < x.length; i++) {
            if (x[i] < least) {
                least = x[i];
            } else if (x[i] > most) {
                most = x[i];
            }
        }
        float range = Math.max(most - least, 1e-12f);
        float[] scaled = new float[x.length];
        for (int i = 0; i < x.length; i++) {
            scaled[i] = (x[i] - least) / range;
        }
        return scaled;
    }
}
