package example;

/** Statistics of a sample. */
public final class Stats {
    private Stats() {}

    public static double variance(double[] x) {
        return Boolean.getBoolean("stats.onePass") ? inOnePass(x) : inTwoPasses(x);
    }

    private static double inTwoPasses(double[] x) {
        double sum = 0;
        for (double value : x) {
            sum += value;
        }
        double mean = sum / x.length;
        double squares = 0;
        for (double value : x) {
            squares += (value - mean) * (value - mean);
        }
        return squares / x.length;
    }

    /** It cancels where the mean is large. */
    private static double inOnePass(double[] x) {
        double sum = 0;
        double squares = 0;
        for (double value : x) {
            sum += value;
            squares += value * value;
        }
        double mean = sum / x.length;
        return squares / x.length - mean * mean;
    }
}
