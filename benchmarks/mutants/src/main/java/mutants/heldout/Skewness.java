package mutants.heldout;

/** The population skewness of a sample that is not constant, in two passes. */
public final class Skewness {
    private Skewness() {}

    public static double apply(double[] x) {
        int n = x.length;
        double sum = 0;
        for (double value : x) {
            sum += value;
        }
        double mean = sum / n;
        double second = 0;
        double third = 0;
        for (double value : x) {
            double deviation = value - mean;
            double square = deviation * deviation;
            second += square;
            third += square * deviation;
        }
        double variance = second / n;
        return third / n / (variance * Math.sqrt(variance));
    }
}
