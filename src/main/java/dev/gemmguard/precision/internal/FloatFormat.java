package dev.gemmguard.precision.internal;

/** A binary floating-point format. Every value of each is exactly a {@code double}. */
public enum FloatFormat {
    FP64(53, -1022, Double.MAX_VALUE),
    FP32(24, -126, Float.MAX_VALUE),
    TF32(11, -126, 0x1.ffcp127),
    FP16(11, -14, 65504),
    BF16(8, -126, 0x1.fep127),
    E4M3(4, -6, 448),
    E5M2(3, -14, 57344);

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

    /** Overflow gives infinity, or NaN in E4M3, which has no infinity; truncation stops at the largest finite value. */
    public double round(double value, Rounding rounding) {
        if (this == FP64 || value == 0) {
            return value;
        }
        double size = Math.abs(value);
        return size >= minNormal && size <= max ? rounding.normalToBits(value, bits) : roundExtreme(value, rounding);
    }

    private double roundExtreme(double value, Rounding rounding) {
        double rounded = rounding.atExponent(value, exponentOf(value) - bits + 1);
        if (Math.abs(rounded) <= max || Double.isNaN(rounded)) {
            return rounded;
        }
        if (rounding == Rounding.TRUNCATE && Double.isFinite(value)) {
            return Math.copySign(max, value);
        }
        return this == E4M3 ? Double.NaN : Math.copySign(Double.POSITIVE_INFINITY, value);
    }

    /** The exponent that the format stores: subnormals and zero share the smallest. */
    public int exponentOf(double value) {
        return Math.max(Math.getExponent(value), minExponent);
    }

    /** 2^exponent, clamped to the normal range of {@code double}; much quicker than {@link Math#scalb}. */
    public static double powerOfTwo(int exponent) {
        return Double.longBitsToDouble((Math.max(-1022, Math.min(1023, exponent)) + 1023L) << 52);
    }
}
