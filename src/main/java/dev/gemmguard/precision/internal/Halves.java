package dev.gemmguard.precision.internal;

/** The bit patterns of the two 16-bit formats. */
public final class Halves {
    private Halves() {}

    public static float fromBf16(short bits) {
        return Float.intBitsToFloat(bits << 16);
    }

    public static short toBf16(double value) {
        return (short) (Float.floatToIntBits((float) FloatFormat.BF16.round(value)) >>> 16);
    }

    public static float fromFp16(short bits) {
        int exponent = (bits >> 10) & 31;
        int fraction = bits & 1023;
        double magnitude;
        if (exponent == 31) {
            magnitude = fraction == 0 ? Double.POSITIVE_INFINITY : Double.NaN;
        } else {
            magnitude = exponent == 0 ? fraction * 0x1p-24 : (1024 + fraction) * FloatFormat.powerOfTwo(exponent - 25);
        }
        return (float) (bits < 0 ? -magnitude : magnitude);
    }

    public static short toFp16(double value) {
        double magnitude = Math.abs(FloatFormat.FP16.round(value));
        if (Double.isNaN(magnitude)) {
            return 0x7E00;
        }
        int sign = Double.doubleToRawLongBits(value) < 0 ? 0x8000 : 0;
        if (Double.isInfinite(magnitude)) {
            return (short) (sign | 0x7C00);
        }
        int exponent = FloatFormat.FP16.exponentOf(magnitude);
        // A normal number's implicit bit carries into the exponent field.
        return (short) (sign | (((exponent + 14) << 10) + (int) (magnitude * FloatFormat.powerOfTwo(10 - exponent))));
    }
}
