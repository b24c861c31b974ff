package dev.gemmguard.accuracy.internal.diagnosis;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.Optional;

/** The sentences that explain a failure, with what they name. The other parts are as in {@link Diagnosis}. */
record FoundCause(
        List<String> lines, Optional<Recipe> mode, Optional<String> topic, List<Recipe> twins, Optional<String> step) {
    /** An explanation that names no hypothesis. */
    static FoundCause remark(String line) {
        return new FoundCause(List.of(line), Optional.empty(), Optional.empty(), List.of(), Optional.empty());
    }

    static FoundCause fault(Hypothesis named, List<String> lines) {
        return new FoundCause(lines, Optional.empty(), Optional.of(named.topic()), List.of(), named.step());
    }

    static String alsoFits(Hypothesis other) {
        return "Another cause fits as well: " + other.what() + ". " + other.advice();
    }
}
