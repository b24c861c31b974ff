package dev.gemmguard.accuracy.internal.model;

/** The ways in which quantisers fail to round to the nearest whole number. */
public enum Miscast {
    TRUNCATED("cut off toward zero", 0, true),
    FLOORED("rounded down", 0, false),
    HALF_ADDED("computed as (int) (x + 0.5), which is one too high for negative values", 0.5, true);

    public static final String ADVICE = "Round to nearest before the cast, as rint does.";

    /** Completes the words "codes ...". */
    public final String what;

    public final double added;
    public final boolean isTowardZero;

    Miscast(String what, double added, boolean isTowardZero) {
        this.what = what;
        this.added = added;
        this.isTowardZero = isTowardZero;
    }

    public double of(double value) {
        return isTowardZero && value + added < 0 ? Math.ceil(value + added) : Math.floor(value + added);
    }
}
