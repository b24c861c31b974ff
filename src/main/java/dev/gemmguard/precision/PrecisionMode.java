package dev.gemmguard.precision;

import dev.gemmguard.internal.Names;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * An input format, an optional split into terms, an accumulator and an output format. A mode is a ceiling on error: a
 * kernel that is more accurate than its mode passes.
 */
public enum PrecisionMode {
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

    private static final Map<String, PrecisionMode> BY_NAME = byName();

    private static Map<String, PrecisionMode> byName() {
        Map<String, PrecisionMode> names = new LinkedHashMap<>();
        for (PrecisionMode mode : values()) {
            names.put(mode.toString(), mode);
        }
        names.put("highest", FP32);
        names.put("high", TF32);
        names.put("medium", BF16);
        return names;
    }

    /** The mode with a name such as {@code fp8-e4m3}, or PyTorch's {@code highest}, {@code high} or {@code medium}. */
    public static PrecisionMode parse(String name) {
        return Names.find("mode", name.replace('_', '-'), BY_NAME.entrySet(), Map.Entry::getKey)
                .getValue();
    }

    /** What is left of an input value in this mode: rounded to nearest even, and summed again if the mode splits it. */
    public double roundInput(double value) {
        return Recipe.of(this).keep(value, Rounding.NEAREST_EVEN);
    }

    /** The name used on the command line and in files, such as {@code bf16-out16}. */
    @Override
    public String toString() {
        return Names.of(this);
    }
}
