package dev.gemmguard.code.internal;

import dev.gemmguard.code.internal.values.Contents;
import java.util.Map;
import java.util.Objects;

/**
 * What code has left behind, over all rows of a case.
 *
 * @param variables the contents of some of its captured variables, by their places among all of them
 */
public record Outputs(Contents returned, Map<Integer, Contents> variables) {
    public Contents variable(int place) {
        return Objects.requireNonNull(variables.get(place));
    }

    /** Bit for bit. */
    boolean isSameAs(Outputs other) {
        return returned.isSameAs(other.returned)
                && variables.keySet().stream().allMatch(place -> variable(place).isSameAs(other.variable(place)));
    }
}
