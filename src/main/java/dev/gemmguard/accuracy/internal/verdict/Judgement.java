package dev.gemmguard.accuracy.internal.verdict;

import dev.gemmguard.accuracy.internal.budget.Metrics;
import dev.gemmguard.accuracy.internal.diagnosis.Diagnosis;
import dev.gemmguard.accuracy.internal.fingerprint.Fingerprint;
import dev.gemmguard.result.internal.Finding;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What the budget and the fingerprint say of one result.
 *
 * @param smallestCaught for a screened result, the smallest single error that could not have escaped; otherwise 0
 */
public record Judgement(
        Verdict verdict, Metrics metrics, Fingerprint fingerprint, List<String> notes, double smallestCaught) {
    public sealed interface Verdict {
        default List<Finding> findings() {
            return List.of();
        }
    }

    /** The warning says what the result has lost all the same. */
    public record Passed(Optional<String> warning) implements Verdict {}

    /** There is no finding, and too little to go on for a pass: most of the result is not finite, or none of its bits can be right. */
    public record Undecided(String why, boolean isNotFinite) implements Verdict {}

    /** The map has rows of digits from 0 to 9, for the share of bad elements in each part of the result. */
    public record Failed(List<Finding> findings, Diagnosis diagnosis, List<String> map) implements Verdict {}

    public List<Finding> findings() {
        return verdict.findings();
    }

    /** Whether it did not fail. */
    public boolean passed() {
        return !(verdict instanceof Failed);
    }

    public Judgement screened(String note, double smallest) {
        return new Judgement(
                verdict,
                metrics,
                fingerprint,
                Stream.concat(Stream.of(note), notes.stream()).toList(),
                smallest);
    }
}
