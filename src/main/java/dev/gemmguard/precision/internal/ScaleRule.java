package dev.gemmguard.precision.internal;

import dev.gemmguard.internal.Names;
import java.util.function.Supplier;

/** How a quantiser chooses a block's scale. The arithmetic is float32, in the order of the tools that use each rule. */
public enum ScaleRule {
    /** The largest magnitude becomes the largest code. */
    ABSMAX,
    /** It becomes half a step more, as 127.5. */
    HALF_STEP,
    /** It becomes a step more, as 128. */
    FULL_RANGE,
    /** The least and the greatest value become the ends of the unsigned codes, with a zero point. */
    MINMAX,
    /** Powers of two, after the MX specification; the largest values can be clipped. */
    FLOOR,
    /** The least power of two that clips nothing. */
    RCEIL,
    CEIL,
    /** As {@link #FLOOR}, once the largest magnitude is rounded to the codes' bits. */
    EVEN,
    /** An E4M3 scale for each block, under a float32 one for the tensor. */
    TWO_LEVEL,
    /** The same, with no block's scale subnormal. */
    CLAMPED,
    /** As {@link #ABSMAX}, stored in float16 after the codes were chosen. */
    GGML;

    /** One block's scale and zero point, with the way from a value to its code. */
    public record Step(double scale, double tensorScale, double zero, ToCode toCode) {
        public double multiplier() {
            return (float) (scale * tensorScale);
        }

        public double value(double code) {
            return (code - zero) * multiplier();
        }
    }

    /** A value's code. */
    public interface ToCode {
        double of(float value, Rounding rounding);
    }

    Step choose(Code code, Span block, Supplier<Span> tensor) {
        float largest = (float) block.largest();
        float max = (float) code.max();
        int exponent = Math.getExponent(largest) - Math.getExponent(max);
        return switch (this) {
            case ABSMAX -> dividing(code, largest / max, 0);
            case HALF_STEP -> dividing(code, largest / (max + 0.5f), 0);
            case FULL_RANGE -> dividing(code, largest / (max + 1), 0);
            case MINMAX -> {
                float scale = (float) (block.high() - block.low())
                        / (float) code.unsigned().max();
                yield dividing(code.unsigned(), scale, scale == 0 ? 0 : Math.rint((float) -block.low() / scale) + 0.0);
            }
            case FLOOR -> powerOfTwo(code, exponent);
            case RCEIL -> powerOfTwo(code, exponentAbove(largest / max));
            case CEIL -> powerOfTwo(code, exponentAbove(largest) - Math.getExponent(max));
            case EVEN ->
                powerOfTwo(
                        code,
                        Math.getExponent(Rounding.NEAREST_AWAY.toBits(largest, code.bits())) - Math.getExponent(max));
            case TWO_LEVEL, CLAMPED ->
                twoLevel(code, largest, (float) tensor.get().largest() / (448 * max));
            case GGML -> ggml(code, block);
        };
    }

    private static int exponentAbove(float value) {
        return value == 0 ? Float.MIN_EXPONENT - 1 : Math.getExponent(Math.nextDown((double) value)) + 1;
    }

    private static Step powerOfTwo(Code code, int exponent) {
        return dividing(code, (float) FloatFormat.powerOfTwo(Math.max(-127, Math.min(127, exponent))), 0);
    }

    private static Step dividing(Code code, float scale, double zero) {
        return new Step(
                scale,
                1,
                zero,
                (value, rounding) -> scale == 0
                        ? zero
                        : zero == 0
                                ? code.nearest(value / scale, rounding)
                                : code.nearest(rounding.atExponent(value / scale, 0) + zero, rounding));
    }

    private Step twoLevel(Code code, float largest, float ofTensor) {
        float wanted = ofTensor == 0 ? 0 : largest / (float) code.max() / ofTensor;
        float scale = (float) Code.E4M3.nearest(
                Math.max(wanted, this == CLAMPED ? FloatFormat.E4M3.minNormal() : 0), Rounding.NEAREST_EVEN);
        float inverse = scale == 0 || ofTensor == 0 ? 0 : 1 / ofTensor / scale;
        return new Step(scale, ofTensor, 0, (value, rounding) -> code.nearest(value * inverse, rounding));
    }

    private static Step ggml(Code code, Span block) {
        float scale = code == Code.INT8 ? (float) block.largest() / 127 : (float) block.peak() / -8;
        float inverse = Float.isFinite(1 / scale) ? 1 / scale : 0;
        return code == Code.INT8
                ? new Step(
                        FloatFormat.FP16.round(scale),
                        1,
                        0,
                        (value, rounding) -> code.nearest(value * inverse, rounding))
                : new Step(
                        FloatFormat.FP16.round(scale),
                        1,
                        8,
                        (value, rounding) -> code.nearest(
                                Math.fma(value, inverse, rounding == Rounding.TRUNCATE ? 8 : 8.5f), Rounding.TRUNCATE));
    }

    @Override
    public String toString() {
        return Names.of(this);
    }
}
