package dev.gemmguard.tensor.internal;

/** The marked NaN that fills a result before a kernel runs, so that an element it skips cannot pass by luck. */
public final class Unwritten {
    // Signalling: arithmetic keeps the payload and sets the quiet bit, which tells "read" from "untouched".
    public static final int FLOAT_BITS = 0x7FA5_A5A5;
    public static final long DOUBLE_BITS = 0x7FF4_B4B4_A000_0000L;
    private static final long QUIET_AND_SIGN = 0x8008_0000_0000_0000L;

    private Unwritten() {}

    /** Whether a value is the mark, or was computed from it. */
    public static boolean is(double value) {
        return (Double.doubleToRawLongBits(value) & ~QUIET_AND_SIGN) == DOUBLE_BITS;
    }
}
