package mutants.plain;

import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;

/** A plain version of each held-out kernel, in double arithmetic, and helpers that map a function over arrays. */
public final class Plain {
    private Plain() {}

    public static double manhattanDistance(float[] a, float[] b) {
        double sum = 0;
        for (int i = 0; i < a.length; i++) {
            sum += Math.abs((double) a[i] - b[i]);
        }
        return sum;
    }

    public static double chebyshevDistance(float[] a, float[] b) {
        double most = 0;
        for (int i = 0; i < a.length; i++) {
            most = Math.max(most, Math.abs((double) a[i] - b[i]));
        }
        return most;
    }

    public static double[] momentUpdate(float[] moment, float[] gradient) {
        return map(widen(moment), widen(gradient), (m, g) -> 0.999 * m + 0.001 * g * g);
    }

    public static double weightedMean(double[] x, double[] weight) {
        return sum(map(x, weight, (value, w) -> value * w)) / sum(weight);
    }

    public static double[] clipByNorm(double[] x) {
        double norm = Math.sqrt(sum(map(x, value -> value * value)));
        double scale = 5 / Math.max(norm, 5);
        return map(x, value -> value * scale);
    }

    public static double pairwiseRms(float[] x) {
        return Math.sqrt(mean(map(widen(x), value -> value * value)));
    }

    public static double blockedCovariance(double[] x, double[] y) {
        double meanX = mean(x);
        double meanY = mean(y);
        return mean(map(x, y, (a, b) -> (a - meanX) * (b - meanY)));
    }

    public static double pairwiseGeometricMean(double[] x) {
        return Math.exp(mean(map(x, Math::log)));
    }

    public static double sigmoid(double x) {
        return 1 / (1 + Math.exp(-x));
    }

    public static double softThreshold(double x) {
        return Math.signum(x) * Math.max(Math.abs(x) - 0.5, 0);
    }

    public static double cubicWeight(double x) {
        double t = Math.abs(x);
        if (t < 1) {
            return 1.5 * t * t * t - 2.5 * t * t + 1;
        }
        return t < 2 ? -0.5 * t * t * t + 2.5 * t * t - 4 * t + 2 : 0;
    }

    public static double log1mExp(double x) {
        return x > -Math.log(2) ? Math.log(-Math.expm1(x)) : Math.log1p(-Math.exp(x));
    }

    public static double sinc(double x) {
        return x == 0 ? 1 : Math.sin(x) / x;
    }

    public static double srgbToLinear(double channel) {
        return channel <= 0.04045 ? channel / 12.92 : Math.pow((channel + 0.055) / 1.055, 2.4);
    }

    public static double hypot(double x, double y) {
        return Math.hypot(x, y);
    }

    public static double binaryCrossEntropy(double logit, double target) {
        double softplus = Math.max(logit, 0) + Math.log1p(Math.exp(-Math.abs(logit)));
        return softplus - logit * target;
    }

    public static double[] swiGlu(float[] gate, float[] up) {
        return map(widen(gate), widen(up), (g, u) -> g * sigmoid(g) * u);
    }

    public static double[] minMaxScale(float[] x) {
        double least = x[0];
        double most = x[0];
        for (double value : x) {
            least = Math.min(least, value);
            most = Math.max(most, value);
        }
        double[] scaled = new double[x.length];
        for (int i = 0; i < x.length; i++) {
            scaled[i] = (x[i] - least) / Math.max(most - least, 1e-12);
        }
        return scaled;
    }

    public static double canberraDistance(double[] a, double[] b) {
        return sum(map(a, b, (p, q) -> p == 0 && q == 0 ? 0 : Math.abs(p - q) / (Math.abs(p) + Math.abs(q))));
    }

    public static double skewness(double[] x) {
        double mean = mean(x);
        double variance = mean(map(x, value -> Math.pow(value - mean, 2)));
        return mean(map(x, value -> Math.pow(value - mean, 3))) / Math.pow(variance, 1.5);
    }

    public static double trapezoid(double[] y, double[] x) {
        double area = 0;
        for (int i = 0; i + 1 < y.length; i++) {
            area += (x[i + 1] - x[i]) * (y[i] + y[i + 1]) / 2;
        }
        return area;
    }

    private static double sum(double[] x) {
        double sum = 0;
        for (double value : x) {
            sum += value;
        }
        return sum;
    }

    private static double mean(double[] x) {
        return sum(x) / x.length;
    }

    /** A function of one float. */
    public interface OfFloat {
        float apply(float x);
    }

    /** A function of two floats. */
    public interface OfTwoFloats {
        float apply(float x, float y);
    }

    public static double[] widen(float[] x) {
        double[] result = new double[x.length];
        for (int i = 0; i < x.length; i++) {
            result[i] = x[i];
        }
        return result;
    }

    public static double[] map(double[] x, DoubleUnaryOperator function) {
        double[] result = new double[x.length];
        for (int i = 0; i < x.length; i++) {
            result[i] = function.applyAsDouble(x[i]);
        }
        return result;
    }

    public static double[] map(double[] x, double[] y, DoubleBinaryOperator function) {
        double[] result = new double[x.length];
        for (int i = 0; i < x.length; i++) {
            result[i] = function.applyAsDouble(x[i], y[i]);
        }
        return result;
    }

    public static float[] map(float[] x, OfFloat function) {
        float[] result = new float[x.length];
        for (int i = 0; i < x.length; i++) {
            result[i] = function.apply(x[i]);
        }
        return result;
    }

    public static float[] map(float[] x, float[] y, OfTwoFloats function) {
        float[] result = new float[x.length];
        for (int i = 0; i < x.length; i++) {
            result[i] = function.apply(x[i], y[i]);
        }
        return result;
    }
}
