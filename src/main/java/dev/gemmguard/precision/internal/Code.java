package dev.gemmguard.precision.internal;

import dev.gemmguard.internal.Names;

/** The numbers that a quantised operand's elements can be, before any scale. */
public enum Code {
    E2M1(4, 2, 0, -6, 6),
    INT4(4, -8, 7),
    UINT4(4, 0, 15),
    UINT5(5, 0, 31),
    E2M3(6, 4, 0, -7.5, 7.5),
    E3M2(6, 3, -2, -28, 28),
    INT6(6, -32, 31),
    INT8(8, -128, 127),
    UINT8(8, 0, 255),
    E4M3(FloatFormat.E4M3),
    E5M2(FloatFormat.E5M2),
    E4M3FNUZ(FloatFormat.E4M3FNUZ),
    E5M2FNUZ(FloatFormat.E5M2FNUZ);

    private final int width;
    private final int bits;
    private final int minExponent;
    private final double min;
    private final double max;

    Code(int width, int bits, int minExponent, double min, double max) {
        this.width = width;
        this.bits = bits;
        this.minExponent = minExponent;
        this.min = min;
        this.max = max;
    }

    /** Integers are floats that are all subnormal. */
    Code(int width, int min, int max) {
        this(width, width - 1, width - 2, min, max);
    }

    Code(FloatFormat format) {
        this(8, format.bits(), format.minExponent(), -format.max(), format.max());
    }

    public int width() {
        return width;
    }

    /** The significant bits of the largest values. */
    public int bits() {
        return bits;
    }

    public double min() {
        return min;
    }

    public double max() {
        return max;
    }

    public boolean isInteger() {
        return min != -max;
    }

    /** A format of the tensor cores that holds every code. */
    public FloatFormat format() {
        return isInteger() ? FloatFormat.BF16 : width < 8 ? FloatFormat.E4M3 : FloatFormat.valueOf(name());
    }

    /** The same steps, for use with a zero point. */
    public Code unsigned() {
        return this == INT4 ? UINT4 : this == INT8 ? UINT8 : this;
    }

    public int exponentOf(double value) {
        return Math.max(Math.getExponent(value), minExponent);
    }

    private int lastPlace(double value) {
        return isInteger() ? 0 : exponentOf(value) - bits + 1;
    }

    /** The distance between the codes around a value. */
    public double gap(double value) {
        return FloatFormat.powerOfTwo(lastPlace(value));
    }

    /** Rounds, and saturates. */
    public double nearest(double value, Rounding rounding) {
        return Math.max(min, Math.min(max, rounding.atExponent(value, lastPlace(value))));
    }

    public boolean holds(double value) {
        return nearest(value, Rounding.TRUNCATE) == value;
    }

    /** The value of a bit pattern. */
    public double decode(int pattern) {
        if (isInteger()) {
            return min == 0 ? pattern : pattern << (32 - width) >> (32 - width);
        }
        if (width == 8) {
            return format().decode((byte) pattern);
        }
        int sign = 1 << (width - 1);
        int lead = 1 << (bits - 1);
        int exponent = pattern % sign / lead;
        double size = (pattern % lead + (exponent == 0 ? 0 : lead))
                * FloatFormat.powerOfTwo(Math.max(1, exponent) + minExponent - bits);
        return pattern >= sign ? -size : size;
    }

    /** The bit pattern of one of the codes. */
    public int encode(double value) {
        if (isInteger()) {
            return (int) value & ((1 << width) - 1);
        }
        // A normal number's implicit bit carries into the exponent field.
        int size = ((exponentOf(value) - minExponent) << (bits - 1)) + (int) (Math.abs(value) / gap(value));
        boolean negative = value < 0 || (1 / value < 0 && !Double.isNaN(decode(1 << (width - 1))));
        return negative ? size | 1 << (width - 1) : size;
    }

    @Override
    public String toString() {
        return Names.of(this);
    }

    /** Whether an 8-bit integer unit takes the value, signed or not. */
    public static boolean isByte(double value) {
        return INT8.holds(value) || UINT8.holds(value);
    }
}
