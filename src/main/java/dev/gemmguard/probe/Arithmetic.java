package dev.gemmguard.probe;

import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What a probe measured. */
public interface Arithmetic {
    /** A preset's name, or the whole mode of a kernel that quantises; or {@code mixed}, where precision differs within the product; or {@code unrecognised}. */
    String name();

    /** The mode that fits every answer, if one does. */
    Optional<PrecisionMode> mode();

    /** Whether every part of the product is at least as precise as the given mode. */
    boolean isWithin(PrecisionMode declared);

    /** Whether every part of the product is at least as precise as the given mode. */
    default boolean isWithin(DeclaredMode declared) {
        return declaration()
                .filter(found -> found.isAtLeastAsPreciseAs(declared))
                .isPresent();
    }

    /** The mode to declare for this kernel, such as {@code fp32+b=bf16}; empty if no mode covers every answer. */
    default Optional<DeclaredMode> declaration() {
        return mode().map(DeclaredMode::of);
    }

    /** The deciding fact, as in "both inputs keep 11 of 24 bits, rounded to nearest (ties to even)". */
    String summary();

    /** Each property that was measured, by name. */
    Map<String, String> evidence();

    /** What the shape left uncovered or undecided. */
    List<String> limits();
}
