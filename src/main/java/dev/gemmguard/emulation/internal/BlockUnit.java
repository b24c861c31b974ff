package dev.gemmguard.emulation.internal;

import dev.gemmguard.precision.internal.FloatFormat;

/**
 * One tensor-core instruction, in scalar form: multiply a block of pairs exactly, truncate every term at a common
 * exponent, add exactly, and round once. The model is that of Khattak and Mikaitis, "Accurate Models of NVIDIA Tensor
 * Cores", doi:10.1145/3830409.
 *
 * @param size the pairs in one block
 * @param alignedBits the fraction bits that terms keep below the largest exponent
 * @param resultBits the fraction bits of a float32 result
 * @param floor the smallest exponent that terms are aligned to
 */
public record BlockUnit(
        FloatFormat input,
        FloatFormat otherInput,
        FloatFormat accumulator,
        int size,
        int alignedBits,
        int resultBits,
        int floor)
        implements TensorUnit {

    @Override
    public double step(double[] a, double[] b, int from, int to, double c) {
        int top = c == 0 ? floor : Math.max(floor, accumulator.exponentOf(c));
        double plainSum = c;
        for (int index = from; index < to; index++) {
            double product = a[index] * b[index];
            plainSum += product;
            if (product != 0) {
                top = Math.max(top, input.exponentOf(a[index]) + otherInput.exponentOf(b[index]));
            }
        }
        // Finite terms cannot overflow a double, so IEEE addition already follows the rules for NaN and infinity.
        if (!Double.isFinite(plainSum)) {
            return plainSum;
        }
        double toUnits = FloatFormat.powerOfTwo(alignedBits - top);
        long sum = (long) (c * toUnits);
        for (int index = from; index < to; index++) {
            sum += (long) (a[index] * b[index] * toUnits);
        }
        return round((double) sum * FloatFormat.powerOfTwo(top - alignedBits));
    }

    @Override
    public void step(LaneTile tile, double[] sums, int block) {
        if (accumulator == FloatFormat.FP32) {
            Lanes.cut(sums, tile.addAligned(sums, block, size, alignedBits), FloatFormat.powerOfTwo(-resultBits));
        } else {
            Lanes.roundToHalves(sums, tile.addAlignedToHalves(sums, block, size, alignedBits, floor));
        }
    }

    @Override
    public BlockUnit swapped() {
        return new BlockUnit(otherInput, input, accumulator, size, alignedBits, resultBits, floor);
    }

    private double round(double value) {
        if (accumulator == FloatFormat.FP16) {
            return accumulator.round(value);
        }
        if (Math.abs(value) >= 0x1p128) {
            return Math.copySign(Double.POSITIVE_INFINITY, value);
        }
        int last = accumulator.exponentOf(value) - resultBits;
        return Math.copySign(
                (double) (long) (value * FloatFormat.powerOfTwo(-last)) * FloatFormat.powerOfTwo(last), value);
    }
}
