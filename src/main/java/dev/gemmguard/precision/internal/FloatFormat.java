package dev.gemmguard.precision.internal;

import dev.gemmguard.internal.Names;

/** A binary floating-point format. Every value of each is exactly a {@code double}. */
public enum FloatFormat {
    FP64(53, -1022, Double.MAX_VALUE),
    FP32(24, -126, Float.MAX_VALUE),
    TF32(11, -126, 0x1.ffcp127),
    FP16(11, -14, 65504),
    BF16(8, -126, 0x1.fep127),
    E4M3(4, -6, 448),
    E5M2(3, -14, 57344),
    E4M3FNUZ(4, -7, 240),
    E5M2FNUZ(3, -15, 57344);

    private static final long BEYOND_FLOAT = (1L << 29) - 1;

    private final int bits;
    private final int minExponent;
    private final double minNormal;
    private final double max;

    FloatFormat(int bits, int minExponent, double max) {
        this.bits = bits;
        this.minExponent = minExponent;
        this.minNormal = powerOfTwo(minExponent);
        this.max = max;
    }

    /** Significant bits, the implicit one included. */
    public int bits() {
        return bits;
    }

    public int minExponent() {
        return minExponent;
    }

    public double max() {
        return max;
    }

    public double minNormal() {
        return minNormal;
    }

    public double minSubnormal() {
        return Math.scalb(1.0, minExponent - bits + 1);
    }

    public double unitRoundoff() {
        return powerOfTwo(-bits);
    }

    public double round(double value) {
        return round(value, Rounding.NEAREST_EVEN);
    }

    /** Overflow gives infinity, or NaN where the format has none; truncation stops at the largest finite value. */
    public double round(double value, Rounding rounding) {
        if (this == FP64 || value == 0) {
            return value;
        }
        double size = Math.abs(value);
        return size >= minNormal && size <= max ? rounding.normalToBits(value, bits) : roundExtreme(value, rounding);
    }

    /** Rounds each value to float32 first. Most are float32 already and within range, and take a few integer steps. */
    double[] roundAsFloats(double[] values, Rounding rounding) {
        double[] rounded = new double[values.length];
        int dropped = FP64.bits - bits;
        long odd = rounding == Rounding.NEAREST_EVEN ? 1 : 0;
        long carry = rounding == Rounding.TRUNCATE ? 0 : (1L << (dropped - 1)) - odd;
        long smallest = Double.doubleToRawLongBits(minNormal);
        long largest = Double.doubleToRawLongBits(max);
        for (int at = 0; at < values.length; at++) {
            long raw = Double.doubleToRawLongBits(values[at]);
            long size = raw & Long.MAX_VALUE;
            // Zero wraps round to the top, and so needs no branch of its own.
            rounded[at] = (raw & BEYOND_FLOAT) == 0 && ((size - 1) & Long.MAX_VALUE) >= smallest - 1 && size <= largest
                    ? Double.longBitsToDouble((raw + carry + ((raw >>> dropped) & odd)) & -(1L << dropped))
                    : round((float) values[at], rounding);
        }
        return rounded;
    }

    private double roundExtreme(double value, Rounding rounding) {
        double rounded = rounding.atExponent(value, exponentOf(value) - bits + 1);
        if (Math.abs(rounded) <= max || Double.isNaN(rounded)) {
            return rounded;
        }
        if (rounding == Rounding.TRUNCATE && Double.isFinite(value)) {
            return Math.copySign(max, value);
        }
        return hasInfinity() ? Math.copySign(Double.POSITIVE_INFINITY, value) : Double.NaN;
    }

    /** As the cards' conversions to FP8 do: a finite value beyond the range becomes the largest. */
    public double saturate(double value) {
        return Double.isFinite(value) ? Math.max(-max, Math.min(max, value)) : value;
    }

    /** A format whose exponent range is lopsided has spent the code for infinity on more numbers. */
    public boolean hasInfinity() {
        return Math.getExponent(max) == 1 - minExponent;
    }

    /** Whether every value of the other format is one of this format's. */
    public boolean holds(FloatFormat other) {
        return bits >= other.bits && spans(other);
    }

    /** Whether this format's exponents include the other's. */
    public boolean spans(FloatFormat other) {
        return minExponent <= other.minExponent && Math.getExponent(max) >= Math.getExponent(other.max);
    }

    /** The bits that a value takes in memory. */
    public int width() {
        int exponentBits = Integer.SIZE - Integer.numberOfLeadingZeros(Math.getExponent(max) - minExponent);
        return 2 * Integer.highestOneBit(bits + exponentBits - 1);
    }

    /** The value of an 8-bit format's code. */
    public double decode(byte code) {
        int fraction = code & ((1 << (bits - 1)) - 1);
        int exponent = (code & 0x7F) >> (bits - 1);
        double size = Math.scalb(
                (double) (exponent == 0 ? fraction : fraction + (1 << (bits - 1))),
                Math.max(1, exponent) + minExponent - bits);
        // The FNUZ formats have no negative zero, and use its code for NaN.
        if (size > max || (code == Byte.MIN_VALUE && (this == E4M3FNUZ || this == E5M2FNUZ))) {
            size = hasInfinity() && fraction == 0 ? Double.POSITIVE_INFINITY : Double.NaN;
        }
        return code < 0 ? -size : size;
    }

    /** The exponent that the format stores: subnormals and zero share the smallest. */
    public int exponentOf(double value) {
        return Math.max(Math.getExponent(value), minExponent);
    }

    /** 2^exponent, clamped to the normal range of {@code double}; much quicker than {@link Math#scalb}. */
    public static double powerOfTwo(int exponent) {
        return Double.longBitsToDouble((Math.max(-1022, Math.min(1023, exponent)) + 1023L) << 52);
    }

    @Override
    public String toString() {
        return Names.of(this);
    }
}
