package dev.gemmguard.precision;

/** What a kernel declares of its arithmetic: a preset, or a preset with some of its parts changed. */
public sealed interface Mode permits PrecisionMode, DeclaredMode {
    /** This mode with all its parts. */
    DeclaredMode declared();
}
