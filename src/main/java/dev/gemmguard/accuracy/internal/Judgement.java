package dev.gemmguard.accuracy.internal;

import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Finding;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What the budget and the fingerprint say of one result.
 *
 * @param diagnosis what the errors look like and what to try; empty unless there are findings
 * @param looksLike the mode that reproduces the errors of a failed result
 * @param undecided why a result without findings cannot pass
 * @param map rows of digits from 0 to 9, for the share of bad elements in each part of a failed result
 * @param smallestCaught for a screened result, the smallest single error that could not have escaped; otherwise 0
 * @param warning what a result that passes has lost all the same
 */
public record Judgement(
        Metrics metrics,
        List<Finding> findings,
        List<String> diagnosis,
        Optional<Recipe> looksLike,
        List<String> notes,
        Optional<String> undecided,
        Trait trait,
        List<String> map,
        double smallestCaught,
        Optional<String> warning) {
    public boolean passed() {
        return findings.isEmpty();
    }

    public Judgement noting(String note, double smallest) {
        return new Judgement(
                metrics,
                findings,
                diagnosis,
                looksLike,
                Stream.concat(Stream.of(note), notes.stream()).toList(),
                undecided,
                trait,
                map,
                smallest,
                warning);
    }
}
