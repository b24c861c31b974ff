package mutants.heldout;

/** The mean of values under positive weights, unrolled by two. */
public final class WeightedMean {
    private WeightedMean() {}

    public static double apply(double[] x, double[] weight) {
        double sum0 = 0, sum1 = 0, total0 = 0, total1 = 0;
        int i = 0;
        for (; i < x.length - 1; i += 2) {
            sum0 += weight[i] * x[i];
            sum1 += weight[i + 1] * x[i + 1];
            total0 += weight[i];
            total1 += weight[i + 1];
        }
        if (i < x.length) {
            sum0 += weight[i] * x[i];
            total0 += weight[i];
        }
        return (sum0 + sum1) / (total0 + total1);
    }
}
