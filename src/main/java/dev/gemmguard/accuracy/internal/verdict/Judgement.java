package dev.gemmguard.accuracy.internal.verdict;

import dev.gemmguard.accuracy.internal.budget.Metrics;
import dev.gemmguard.accuracy.internal.diagnosis.Diagnosis;
import dev.gemmguard.accuracy.internal.fingerprint.Fingerprint;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Finding;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What the budget and the fingerprint say of one result.
 *
 * @param smallestCaught for a screened result, the smallest single error that could not have escaped; otherwise 0
 */
public record Judgement(
        Verdict verdict,
        Metrics metrics,
        Fingerprint fingerprint,
        List<String> notes,
        Map<Figure, Double> figures,
        double smallestCaught) {
    public sealed interface Verdict {
        default List<Finding> findings() {
            return List.of();
        }
    }

    /** The warning is for a result in which some elements rightly overflow. */
    public record Passed(Optional<String> warning) implements Verdict {}

    /**
     * There is no finding, and too little to go on for a pass. Too few elements can be measured, the oracle's scales may not
     * hold, honest kernels have no correct bit either, garbage would pass too, or too many parts need replays.
     *
     * @param why the reason in this case, for the user
     * @param isNotFinite whether it is that most of the result is rightly NaN or infinite
     */
    public record Undecided(String why, boolean isNotFinite) implements Verdict {
        static Undecided because(String why) {
            return new Undecided(why, false);
        }
    }

    /** The map has rows of digits from 0 to 9, for the share of bad elements in each part of the result. */
    public record Failed(List<Finding> findings, Diagnosis diagnosis, List<String> map) implements Verdict {}

    public List<Finding> findings() {
        return verdict.findings();
    }

    /** Whether it passed or is undecided. */
    public boolean hasNoFinding() {
        return !(verdict instanceof Failed);
    }

    public Judgement noting(String note) {
        return screened(note, smallestCaught);
    }

    public Judgement screened(String note, double smallest) {
        return new Judgement(
                verdict,
                metrics,
                fingerprint,
                Stream.concat(Stream.of(note), notes.stream()).toList(),
                figures,
                smallest);
    }
}
