package dev.gemmguard.emulation;

import dev.gemmguard.emulation.internal.BlockUnit;
import dev.gemmguard.precision.internal.FloatFormat;
import java.util.Arrays;
import java.util.stream.IntStream;

/** The published model's steps in integers, as a second opinion on the emulator, for finite operands and a float32 accumulator. */
public record IntegerForm(BlockUnit unit) {
    /** Values as mantissa times 2^(exponent - fraction bits). */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    public record Split(long[] mantissas, int[] exponents) {}

    public Split split(double[] values) {
        int[] exponents =
                Arrays.stream(values).mapToInt(unit.input()::exponentOf).toArray();
        return new Split(
                IntStream.range(0, values.length)
                        .mapToLong(index ->
                                (long) Math.scalb(values[index], unit.input().bits() - 1 - exponents[index]))
                        .toArray(),
                exponents);
    }

    public double chain(Split a, Split b, double seed) {
        double c = seed;
        int fraction = 2 * (unit.input().bits() - 1);
        for (int from = 0; from < a.mantissas.length; from += unit.size()) {
            int to = Math.min(a.mantissas.length, from + unit.size());
            int exponentOfC = FloatFormat.FP32.exponentOf(c);
            int top = c == 0 ? unit.floor() : Math.max(unit.floor(), exponentOfC);
            for (int p = from; p < to; p++) {
                top = a.mantissas[p] * b.mantissas[p] == 0 ? top : Math.max(top, a.exponents[p] + b.exponents[p]);
            }
            long sum = shift(
                    (long) (c * FloatFormat.powerOfTwo(23 - exponentOfC)), exponentOfC - 23 - top + unit.alignedBits());
            for (int p = from; p < to; p++) {
                sum += shift(
                        a.mantissas[p] * b.mantissas[p],
                        a.exponents[p] + b.exponents[p] - fraction - top + unit.alignedBits());
            }
            int last = Math.max(63 - Long.numberOfLeadingZeros(Math.abs(sum)) + top - unit.alignedBits(), -126)
                    - unit.resultBits();
            c = sum == 0
                    ? 0
                    : Math.copySign(
                            (double) shift(sum, top - unit.alignedBits() - last) * FloatFormat.powerOfTwo(last),
                            (double) sum);
        }
        return c;
    }

    private static long shift(long value, int left) {
        long magnitude = left >= 0 ? Math.abs(value) << left : Math.abs(value) >> Math.min(63, -left);
        return value < 0 ? -magnitude : magnitude;
    }
}
