package dev.gemmguard.precision.internal;

/** The rounding directions met in practice. */
public enum Rounding {
    NEAREST_EVEN("even"),
    NEAREST_AWAY("away"),
    TRUNCATE("zero");

    /** The value of the key {@code round}. */
    final String spelling;

    Rounding(String spelling) {
        this.spelling = spelling;
    }

    /** Rounds to a number of significant bits, with no limit on the exponent. */
    public double toBits(double value, int bits) {
        return atExponent(value, Math.getExponent(value) - bits + 1);
    }

    /** As {@link #toBits}, for zero or a normal number and fewer than 53 bits. A carry runs on into the exponent, as it should. */
    double normalToBits(double value, int bits) {
        long raw = Double.doubleToRawLongBits(value);
        long half = 1L << (52 - bits);
        long carry = this == NEAREST_EVEN ? half - 1 + ((raw >>> (53 - bits)) & 1) : this == NEAREST_AWAY ? half : 0;
        return Double.longBitsToDouble((raw + carry) & -(2 * half));
    }

    /** Rounds to a multiple of 2^exponent. */
    double atExponent(double value, int exponent) {
        if (!Double.isFinite(value) || exponent <= Math.getExponent(value) - 52) {
            return value;
        }
        double units = Math.abs(value) * FloatFormat.powerOfTwo(-exponent);
        double whole = switch (this) {
            case NEAREST_EVEN -> Math.rint(units);
            case NEAREST_AWAY -> units < 0.5 ? 0 : Math.floor(units + 0.5);
            case TRUNCATE -> Math.floor(units);
        };
        return Math.copySign(whole * FloatFormat.powerOfTwo(exponent), value);
    }
}
