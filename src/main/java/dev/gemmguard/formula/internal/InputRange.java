package dev.gemmguard.formula.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.precision.internal.FloatFormat;

/** The values that an input may take, ends included. */
public record InputRange(double least, double most) {
    public static final InputRange ALL = new InputRange(Double.NEGATIVE_INFINITY, Double.POSITIVE_INFINITY);

    public InputRange {
        if (!(least < most)) {
            throw new GemmGuardException(
                    "a range must go from a lower number to a higher one, not from " + least + " to " + most);
        }
    }

    public boolean contains(double value) {
        return value >= least && value <= most;
    }

    /** Mirrors a value at the ends until it is inside, so that values which differ still do. */
    public double reflect(double value) {
        if (contains(value)) {
            return value;
        }
        double width = most - least;
        double beyond = (value < least ? least - value : value - most) % (2 * width);
        double inward = beyond <= width ? beyond : 2 * width - beyond;
        return value < least ? least + inward : most - inward;
    }

    /** The format's nearest value that is inside. An end such as 0.1 may round to one that is outside. */
    public double nearest(double value, FloatFormat format) {
        double rounded = format.round(Math.max(least, Math.min(most, value)));
        if (contains(rounded)) {
            return rounded;
        }
        double step = Math.max(format.minSubnormal(), Math.abs(rounded) * format.unitRoundoff() * 1.5);
        return format.round(rounded < least ? rounded + step : rounded - step);
    }
}
