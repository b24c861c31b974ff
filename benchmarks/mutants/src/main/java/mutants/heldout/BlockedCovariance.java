package mutants.heldout;

/** The population covariance of two series, in two passes over blocks of 128. */
public final class BlockedCovariance {
    private BlockedCovariance() {}

    public static double apply(double[] x, double[] y) {
        int n = x.length;
        double meanX = mean(x);
        double meanY = mean(y);
        double total = 0;
        for (int start = 0; start < n; start += 128) {
            int end = Math.min(start + 128, n);
            double block = 0;
            for (int i = start; i < end; i++) {
                block += (x[i] - meanX) * (y[i] - meanY);
            }
            total += block;
        }
        return total / n;
    }

    private static double mean(double[] values) {
        double sum = 0;
        for (double value : values) {
            sum += value;
        }
        return sum / values.length;
    }
}
