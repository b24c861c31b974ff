package mutants.tuning;

/** A sum in blocks, which rounds less than one long loop does. */
public final class BlockedSum {
    private static final int BLOCK = 128;

    private BlockedSum() {}

    public static double apply(double[] x) {
        double total = 0.0;
        for (int start = 0; start < x.length; start += BLOCK) {
            int end = Math.min(start + BLOCK, x.length);
            double partial = 0.0;
            for (int i = start; i < end; i++) {
                partial += x[i];
            }
            total += partial;
        }
        return total;
    }
}
