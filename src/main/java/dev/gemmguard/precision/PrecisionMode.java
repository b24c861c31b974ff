package dev.gemmguard.precision;

import dev.gemmguard.internal.Names;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Rounding;
import java.util.List;

/**
 * An input format, an optional split into terms, an accumulator and an output format. A mode is a ceiling on error: a
 * kernel that is more accurate than its mode passes. These are the presets; a {@link DeclaredMode} changes their parts.
 */
public enum PrecisionMode implements Mode {
    /** IEEE float64 in any order, fused or not. */
    FP64,
    /** IEEE float32 in any order, fused or not. */
    FP32,
    /** Inputs rounded to 11 bits, a tensor core's accumulator, float32 output. */
    TF32,
    /** Inputs rounded to bfloat16, a tensor core's accumulator, float32 output. */
    BF16,
    /** Inputs rounded to float16, a tensor core's accumulator, float32 output. */
    FP16,
    /** Inputs rounded to 4 bits, up to 448, a tensor core's FP8 accumulator, float32 output. */
    FP8_E4M3,
    /** Inputs rounded to 3 bits, up to 57344, a tensor core's FP8 accumulator, float32 output. */
    FP8_E5M2,
    /** {@link #BF16} with the result rounded to bfloat16. */
    BF16_OUT16,
    /** {@link #FP16} with the result rounded to float16. */
    FP16_OUT16,
    /** Float16 inputs, accumulator and output. */
    FP16_ACC16,
    /** Float32 inputs split into two TF32 terms, with three products. */
    TF32X3,
    /** Float32 inputs split into two bfloat16 terms, with three products. */
    BF16X3,
    /** Float32 inputs split into three bfloat16 terms, with nine products. */
    BF16X9;

    private final String spelling = Names.of(this);

    /** The mode with a name such as {@code fp8-e4m3}, or PyTorch's {@code highest}, {@code high} or {@code medium}. */
    public static PrecisionMode parse(String name) {
        return Names.find("mode", Presets.named(name).preset(), List.of(values()), Names::of);
    }

    /** What is left of an input value in this mode: rounded to nearest even, and summed again if the mode splits it. */
    public double roundInput(double value) {
        return Presets.named(spelling).a().keep(value, Rounding.NEAREST_EVEN);
    }

    @Override
    public DeclaredMode declared() {
        return new DeclaredMode(Presets.named(spelling));
    }

    /** The name used on the command line and in files, such as {@code bf16-out16}. */
    @Override
    public String toString() {
        return spelling;
    }
}
