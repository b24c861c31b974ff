package mutants.tuning;

/** The logarithm of the logistic function. The exponential's argument is never positive. */
public final class LogSigmoid {
    private LogSigmoid() {}

    public static double apply(double x) {
        if (x < 0.0) {
            return x - Math.log1p(Math.exp(x));
        }
        return -Math.log1p(Math.exp(-x));
    }
}
