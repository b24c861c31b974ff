package dev.gemmguard.probe;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.Mode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.probe.internal.Measured;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What a probe measured. */
public final class Arithmetic {
    private final Measured measured;

    Arithmetic(Measured measured) {
        this.measured = measured;
    }

    /** A preset's name, or the whole mode of a kernel that quantises; or {@code mixed}, where precision differs within the product; or {@code unrecognised}. */
    public String name() {
        return measured.name();
    }

    /** The mode that fits every answer, if one does. */
    public Optional<PrecisionMode> mode() {
        return measured.preset()
                .map(mode -> Handles.wrap(DeclaredMode.class, mode).preset());
    }

    /** Whether every part of the product is at least as precise as the given mode. */
    public boolean isWithin(Mode declared) {
        return measured.isWithin(Handles.open(declared.declared()));
    }

    /** The mode to declare for this kernel, such as {@code fp32+b=bf16}; empty if no mode covers every answer. */
    public Optional<DeclaredMode> declaration() {
        return measured.declaration().map(mode -> Handles.wrap(DeclaredMode.class, mode));
    }

    /** The deciding fact, as in "both inputs keep 11 of 24 bits, rounded to nearest (ties to even)". */
    public String summary() {
        return measured.summary();
    }

    /** Each property that was measured, by name. */
    public Map<String, String> evidence() {
        return measured.evidence();
    }

    /** What the shape left uncovered or undecided. */
    public List<String> limits() {
        return measured.limits();
    }

    @Override
    public String toString() {
        return measured.toString();
    }
}
