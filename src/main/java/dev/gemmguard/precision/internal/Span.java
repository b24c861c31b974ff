package dev.gemmguard.precision.internal;

/**
 * The least and the greatest of some finite values and zero.
 *
 * @param peak the first of those with the largest magnitude
 */
public record Span(double low, double high, double peak) {
    public static final Span EMPTY = new Span(0, 0, 0);

    public static Span of(double[] values, int from, int to) {
        double low = 0;
        double high = 0;
        double peak = 0;
        for (int at = from; at < to; at++) {
            double value = values[at];
            if ((value < low || value > high) && Double.isFinite(value)) {
                low = Math.min(low, value);
                high = Math.max(high, value);
                peak = Math.abs(value) > Math.abs(peak) ? value : peak;
            }
        }
        return new Span(low, high, peak);
    }

    public Span join(Span other) {
        return new Span(
                Math.min(low, other.low), Math.max(high, other.high), other.largest() > largest() ? other.peak : peak);
    }

    public double largest() {
        return Math.abs(peak);
    }
}
