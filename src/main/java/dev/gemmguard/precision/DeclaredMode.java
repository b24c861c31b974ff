package dev.gemmguard.precision;

import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.precision.internal.Recipe;

/**
 * A preset with some of its parts changed, written {@code PRESET+key=value}. Like a preset, it is a ceiling on error.
 *
 * <pre>{@code
 * DeclaredMode.parse("fp32+b=bf16");                  // BF16 weights, float32 activations
 * DeclaredMode.parse("fp8-e4m3+promote=128+out=bf16");
 * }</pre>
 */
public final class DeclaredMode extends Handle<Recipe> implements Mode {
    DeclaredMode(Recipe recipe) {
        super(recipe);
    }

    /** A misspelt preset, key or value is an error that lists the valid ones. */
    public static DeclaredMode parse(String text) {
        return new DeclaredMode(Recipe.parse(text));
    }

    public static DeclaredMode of(PrecisionMode preset) {
        return preset.declared();
    }

    @Override
    public DeclaredMode declared() {
        return this;
    }

    /** The preset that this mode starts from; for {@code int8}, whose scales and results are float32, that is {@code FP32}. */
    public PrecisionMode preset() {
        return Handles.open(this).isInteger()
                ? PrecisionMode.FP32
                : PrecisionMode.parse(Handles.open(this).preset());
    }

    /** Whether no part of this mode is coarser, or has less range, than the same part of the other. */
    public boolean isAtLeastAsPreciseAs(Mode other) {
        return Handles.open(this).isAtLeast(Handles.open(other.declared()));
    }

    /** The one spelling that keys goldens and profiles: keys in a fixed order, and none that changes nothing. */
    @Override
    public String toString() {
        return Handles.open(this).toString();
    }
}
