package dev.gemmguard.emulation.internal;

import dev.gemmguard.internal.Names;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The emulated architectures and their tensor cores' parameters. */
public enum Card {
    V100,
    A100,
    ADA,
    H100,
    B200;

    /** Below every exponent that FP16 operands and a float32 accumulator can have. */
    private static final int NO_FLOOR = -200;

    public static Card parse(String name) {
        return Names.find("GPU", name.replaceFirst("^emulated-", ""), List.of(values()), Card::toString);
    }

    /** FP64 and FP32 run on ordinary cores, which every card has. */
    public boolean supports(PrecisionMode mode) {
        return mode == PrecisionMode.FP64
                || mode == PrecisionMode.FP32
                || unit(mode).isPresent();
    }

    public Optional<TensorUnit> unit(PrecisionMode mode) {
        Recipe recipe = Recipe.of(mode);
        return unit(recipe.input(), recipe.accumulator());
    }

    public Optional<TensorUnit> unit(FloatFormat input, FloatFormat accumulator) {
        return Optional.ofNullable(
                switch (input) {
                    case FP64, FP32 -> null;
                    case FP16 -> wideUnit(input, accumulator);
                    case TF32, BF16 -> this == V100 ? null : wideUnit(input, accumulator);
                    case E4M3, E5M2 -> fp8Unit(input, accumulator);
                });
    }

    private BlockUnit wideUnit(FloatFormat input, FloatFormat accumulator) {
        boolean half = accumulator == FloatFormat.FP16;
        int narrowing = input == FloatFormat.TF32 ? 2 : 1;
        return switch (this) {
            case V100 -> new BlockUnit(input, accumulator, 4, 23, 23, half ? -19 : NO_FLOOR);
            case A100, ADA -> new BlockUnit(input, accumulator, 8 / narrowing, 24, 23, half ? -20 : -132);
            case H100, B200 -> new BlockUnit(input, accumulator, 16 / narrowing, 25, 23, half ? -21 : -133);
        };
    }

    private @Nullable TensorUnit fp8Unit(FloatFormat input, FloatFormat accumulator) {
        if (this == V100 || this == A100) {
            return null;
        }
        if (this == ADA) {
            return new BlockUnit(input, accumulator, 16, 13, 13, -132);
        }
        if (this == H100 && accumulator == FloatFormat.FP32) {
            return new BlockUnit(input, accumulator, 32, 13, 13, -133);
        }
        return new MmaUnit(wideUnit(FloatFormat.FP16, accumulator));
    }

    @Override
    public String toString() {
        return Names.of(this);
    }
}
