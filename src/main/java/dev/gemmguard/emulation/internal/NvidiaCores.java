package dev.gemmguard.emulation.internal;

import dev.gemmguard.precision.internal.FloatFormat;
import java.util.Optional;

/**
 * One generation of NVIDIA's tensor cores.
 *
 * @param pairs those of one block of 16-bit operands
 * @param floor the smallest exponent that terms are aligned to, in a float32 accumulator
 * @param halfFloor the same in a float16 one
 */
record NvidiaCores(int pairs, int alignedBits, int floor, int halfFloor, boolean hasBf16, Fp8 fp8)
        implements Card.Cores {
    /** Below every exponent that FP16 operands and a float32 accumulator can have. */
    static final int NO_FLOOR = -200;

    /** How FP8 products are added. */
    enum Fp8 {
        NONE,
        ADA,
        HOPPER,
        THROUGH_FP16,
        BLACKWELL
    }

    @Override
    public Optional<TensorUnit> unit(FloatFormat a, FloatFormat b, FloatFormat sums) {
        if (a.width() > 8) {
            return a == FloatFormat.FP16 || hasBf16 ? Optional.of(wideUnit(a, sums)) : Optional.empty();
        }
        if (fp8 == Fp8.NONE || Card.isFnuz(a) || Card.isFnuz(b)) {
            return Optional.empty();
        }
        // From Hopper on, only the mma instruction adds FP8 products in float16.
        return Optional.of(
                fp8 == Fp8.THROUGH_FP16 || (fp8 != Fp8.ADA && sums == FloatFormat.FP16)
                        ? new MmaUnit(wideUnit(FloatFormat.FP16, sums))
                        : fp8 == Fp8.BLACKWELL
                                ? new BlockUnit(a, b, sums, 32, alignedBits, 23, floor)
                                : new BlockUnit(a, b, sums, fp8 == Fp8.ADA ? 16 : 32, 13, 13, floor));
    }

    private BlockUnit wideUnit(FloatFormat input, FloatFormat sums) {
        return new BlockUnit(
                input,
                input,
                sums,
                pairs * 16 / input.width(),
                alignedBits,
                23,
                sums == FloatFormat.FP16 ? halfFloor : floor);
    }
}
