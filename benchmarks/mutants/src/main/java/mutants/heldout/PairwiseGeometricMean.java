package mutants.heldout;

/** The geometric mean of positive values, from a pairwise sum of their logarithms. */
public final class PairwiseGeometricMean {
    private PairwiseGeometricMean() {}

    public static double apply(double[] x) {
        return Math.exp(logSum(x, 0, x.length) / x.length);
    }

    private static double logSum(double[] x, int offset, int count) {
        if (count <= 8) {
            double sum = 0;
            for (int i = 0; i < count; i++) {
                sum += Math.log(x[offset + i]);
            }
            return sum;
        }
        int half = count / 2;
        return logSum(x, offset, half) + logSum(x, offset + half, count - half);
    }
}
