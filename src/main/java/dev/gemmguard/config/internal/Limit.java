package dev.gemmguard.config.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;

/** The keys of a profile. Switches are stored as 0 and 1. */
public enum Limit {
    MAX_HEADROOM(Range.POSITIVE),
    RMS_HEADROOM(Range.POSITIVE),
    BIAS_HEADROOM(Range.POSITIVE),
    MAX_ABSOLUTE(Range.POSITIVE),
    MAX_RELATIVE(Range.POSITIVE),
    ATOL(Range.NOT_NEGATIVE),
    RTOL(Range.NOT_NEGATIVE),
    ACCEPT_TRUNCATION(Range.SWITCH),
    REGRESSION(Range.ABOVE_ONE),
    MIN_SPEEDUP(Range.NOT_NEGATIVE),
    MAX_SPEEDUP(Range.POSITIVE),
    MAX_SLOWDOWN(Range.POSITIVE),
    MAX_FIRST_CALL(Range.ABOVE_ONE),
    MAX_MILLISECONDS(Range.POSITIVE),
    TIME_REGRESSION(Range.ABOVE_ONE),
    NOISE_BAND(Range.SHARE),
    FAIL_INCONCLUSIVE(Range.SWITCH),
    PROBE(Range.SWITCH);

    /** The values that a key takes. */
    enum Range {
        POSITIVE("a number above 0, or inf for no limit"),
        NOT_NEGATIVE("a finite number, 0 or more"),
        ABOVE_ONE("a factor above 1, or inf for no limit"),
        SHARE("a share between 0 and 1, such as 0.05"),
        SWITCH("true or false");

        final String description;

        Range(String description) {
            this.description = description;
        }

        boolean contains(double value) {
            return switch (this) {
                case POSITIVE -> value > 0;
                case NOT_NEGATIVE -> value >= 0 && Double.isFinite(value);
                case ABOVE_ONE -> value > 1;
                case SHARE -> value > 0 && value < 1;
                case SWITCH -> false;
            };
        }
    }

    final Range range;

    Limit(Range range) {
        this.range = range;
    }

    /** The value, if it is one that the key takes. */
    public double checked(double value) {
        if (range != Range.SWITCH && !range.contains(value)) {
            throw new GemmGuardException(this + " must be " + range.description + ", not " + value);
        }
        return value;
    }

    /** The key with a value, as a profile spells it. */
    public String spell(double value) {
        return this + " = "
                + (range == Range.SWITCH
                        ? String.valueOf(value != 0)
                        : Double.isInfinite(value) ? "inf" : Text.digits(value, 6));
    }

    @Override
    public String toString() {
        return Names.of(this);
    }
}
