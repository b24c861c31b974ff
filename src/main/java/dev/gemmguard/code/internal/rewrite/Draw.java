package dev.gemmguard.code.internal.rewrite;

import java.util.BitSet;
import java.util.Optional;

/**
 * How one run rounds.
 *
 * @param bits those of each step's result; 53 leaves doubles and floats their own
 * @param operandBits those of each multiplication's operands
 * @param range where the results of narrowed steps underflow and overflow
 * @param isLoose whether a subtraction that cancels also errs by a rounding of its operands, as it would in another order
 * @param lines the numbers of the source lines that round at random; the others round as usual. Empty for all lines
 * @param gain if above 0, each inexact result is moved by so many last places, in place of being rounded
 * @param mostSteps after so many operations, the run is taken to be endless
 */
public record Draw(
        long seed,
        int bits,
        int operandBits,
        Range range,
        boolean isLoose,
        Optional<BitSet> lines,
        double gain,
        long mostSteps) {
    public record Range(double smallestNormal, double largest) {
        public static final Range UNLIMITED = new Range(0, Double.POSITIVE_INFINITY);
        public static final Range FLOAT = new Range(Float.MIN_NORMAL, Float.MAX_VALUE);
    }

    public static final int ALL_BITS = 53;

    /** The code's own arithmetic, which only counts its steps and marks its lines. */
    public static final Draw UNCHANGED =
            new Draw(0, ALL_BITS, ALL_BITS, Range.UNLIMITED, false, Optional.of(new BitSet()), 0, Long.MAX_VALUE);
}
