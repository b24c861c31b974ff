package mutants.tuning;

/** The inverse hyperbolic sine, in fdlibm's four ranges. */
public final class Asinh {
    private static final double LN2 = 0.6931471805599453;

    private Asinh() {}

    public static double apply(double x) {
        double magnitude = Math.abs(x);
        if (magnitude < 0x1p-28) {
            return x;
        }
        double result;
        if (magnitude > 0x1p28) {
            result = Math.log(magnitude) + LN2;
        } else if (magnitude > 2.0) {
            result = Math.log(2.0 * magnitude + 1.0 / (Math.sqrt(x * x + 1.0) + magnitude));
        } else {
            double square = x * x;
            result = Math.log1p(magnitude + square / (1.0 + Math.sqrt(1.0 + square)));
        }
        return Math.copySign(result, x);
    }
}
