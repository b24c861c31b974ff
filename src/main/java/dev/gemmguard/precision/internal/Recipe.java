package dev.gemmguard.precision.internal;

import dev.gemmguard.precision.PrecisionMode;
import java.util.Optional;

/**
 * The parts of a mode.
 *
 * @param terms how many values of the input format each operand is split into
 * @param accumulatorBits the narrowest accumulator that the mode allows
 * @param truncating whether that accumulator may truncate, as a tensor core's does
 */
public record Recipe(FloatFormat input, int terms, int accumulatorBits, boolean truncating, FloatFormat output) {
    /** Ada and Hopper keep 13 fraction bits while they add FP8 products. */
    private static final int FP8_ACCUMULATOR_BITS = 14;

    public static Recipe of(PrecisionMode mode) {
        return switch (mode) {
            case FP64 -> new Recipe(FloatFormat.FP64, 1, 53, false, FloatFormat.FP64);
            case FP32 -> new Recipe(FloatFormat.FP32, 1, 24, false, FloatFormat.FP32);
            case TF32 -> tensorCore(FloatFormat.TF32, 1, FloatFormat.FP32);
            case BF16 -> tensorCore(FloatFormat.BF16, 1, FloatFormat.FP32);
            case FP16 -> tensorCore(FloatFormat.FP16, 1, FloatFormat.FP32);
            case FP8_E4M3 -> new Recipe(FloatFormat.E4M3, 1, FP8_ACCUMULATOR_BITS, true, FloatFormat.FP32);
            case FP8_E5M2 -> new Recipe(FloatFormat.E5M2, 1, FP8_ACCUMULATOR_BITS, true, FloatFormat.FP32);
            case BF16_OUT16 -> tensorCore(FloatFormat.BF16, 1, FloatFormat.BF16);
            case FP16_OUT16 -> tensorCore(FloatFormat.FP16, 1, FloatFormat.FP16);
            case FP16_ACC16 -> new Recipe(FloatFormat.FP16, 1, 11, false, FloatFormat.FP16);
            case TF32X3 -> tensorCore(FloatFormat.TF32, 2, FloatFormat.FP32);
            case BF16X3 -> tensorCore(FloatFormat.BF16, 2, FloatFormat.FP32);
            case BF16X9 -> tensorCore(FloatFormat.BF16, 3, FloatFormat.FP32);
        };
    }

    private static Recipe tensorCore(FloatFormat input, int terms, FloatFormat output) {
        return new Recipe(input, terms, 24, true, output);
    }

    /** The mode that a kernel declaring {@code mode} is most likely to slip into. */
    public static Optional<PrecisionMode> nextCoarser(PrecisionMode mode) {
        return switch (mode) {
            case FP64 -> Optional.of(PrecisionMode.FP32);
            case FP32, TF32X3, BF16X3, BF16X9 -> Optional.of(PrecisionMode.TF32);
            case TF32, FP16 -> Optional.of(PrecisionMode.BF16);
            case FP16_OUT16, FP16_ACC16 -> Optional.of(PrecisionMode.BF16_OUT16);
            case BF16, BF16_OUT16 -> Optional.of(PrecisionMode.FP8_E4M3);
            case FP8_E4M3 -> Optional.of(PrecisionMode.FP8_E5M2);
            case FP8_E5M2 -> Optional.empty();
        };
    }

    /** The format in which the accumulator's values are stored between steps. */
    public FloatFormat accumulator() {
        return accumulatorBits == 53 ? FloatFormat.FP64 : accumulatorBits == 11 ? FloatFormat.FP16 : FloatFormat.FP32;
    }

    /** The format in which the operands are handed over. */
    public FloatFormat storage() {
        return input == FloatFormat.FP64 ? FloatFormat.FP64 : FloatFormat.FP32;
    }

    /** The significant bits of an operand that reach the products; each further term gains one from its sign. */
    public int inputBits() {
        return Math.min(storage().bits(), terms * (input.bits() + 1) - 1);
    }

    /** Whether the product of A's and B's given terms is computed: two terms drop the product of the low ones. */
    public boolean multiplies(int termOfA, int termOfB) {
        return terms != 2 || termOfA + termOfB < 2;
    }

    /** One of the terms that a value is split into, the largest being number 0. */
    public double term(double value, int index, Rounding rounding) {
        double rest = input == FloatFormat.FP64 ? value : (float) value;
        double term = input.round(rest, rounding);
        for (int done = 0; done < index; done++) {
            rest = Double.isFinite(term) ? rest - term : 0;
            term = input.round(rest, rounding);
        }
        return term;
    }

    /** That term of every value. */
    public double[] terms(double[] values, int index, Rounding rounding) {
        double[] result = new double[values.length];
        for (int at = 0; at < values.length; at++) {
            result[at] = term(values[at], index, rounding);
        }
        return result;
    }

    /** The sum of a value's terms. */
    public double keep(double value, Rounding rounding) {
        double kept = term(value, 0, rounding);
        for (int index = 1; index < terms; index++) {
            kept += term(value, index, rounding);
        }
        return kept;
    }
}
