package mutants.tuning;

/** The population variance. Each block takes two passes, and Chan's update merges the blocks. */
public final class BlockedVariance {
    private static final int BLOCK = 64;

    private BlockedVariance() {}

    public static double apply(double[] x) {
        double mean = 0.0;
        double squares = 0.0;
        for (int start = 0; start < x.length; start += BLOCK) {
            int end = Math.min(start + BLOCK, x.length);
            int count = end - start;
            double sum = 0.0;
            for (int i = start; i < end; i++) {
                sum += x[i];
            }
            double blockMean = sum / count;
            double blockSquares = 0.0;
            for (int i = start; i < end; i++) {
                double deviation = x[i] - blockMean;
                blockSquares += deviation * deviation;
            }
            double delta = blockMean - mean;
            double share = (double) count / end;
            mean += delta * share;
            squares += blockSquares + delta * delta * start * share;
        }
        return squares / x.length;
    }
}
