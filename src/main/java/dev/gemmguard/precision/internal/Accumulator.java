package dev.gemmguard.precision.internal;

/**
 * The narrowest running sum that an arithmetic allows.
 *
 * @param format how the sum is stored between steps
 * @param truncating whether it may truncate, as a tensor core's does
 */
public record Accumulator(FloatFormat format, int bits, boolean truncating) {
    public static final Accumulator TENSOR_CORE = new Accumulator(FloatFormat.FP32, 24, true);

    /** Ada and Hopper keep 13 fraction bits while they add FP8 products. */
    public static final Accumulator FP8 = new Accumulator(FloatFormat.FP32, 14, true);

    public static Accumulator nearest(FloatFormat format) {
        return new Accumulator(format, format.bits(), false);
    }

    public boolean isAtLeast(Accumulator other) {
        return format.spans(other.format)
                && (bits > other.bits || (bits == other.bits && (!truncating || other.truncating)));
    }
}
