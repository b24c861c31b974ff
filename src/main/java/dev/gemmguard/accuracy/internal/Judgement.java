package dev.gemmguard.accuracy.internal;

import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Finding;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What the budget says of one result.
 *
 * @param findings the limits that were broken; empty if the result is within its budget
 * @param diagnosis what the errors look like and what to try; empty if the result is within its budget
 * @param looksLike the mode that reproduces the errors of a failed result
 * @param separates whether the budget would have rejected the next coarser mode on this case
 * @param map rows of digits from 0 to 9, for the share of bad elements in each part of a failed result
 * @param smallestCaught for a screened result, the smallest single error that could not have escaped; otherwise 0
 */
public record Judgement(
        Metrics metrics,
        List<Finding> findings,
        List<String> diagnosis,
        Optional<Recipe> looksLike,
        List<String> notes,
        boolean separates,
        List<String> map,
        double smallestCaught) {
    public boolean passed() {
        return findings.isEmpty();
    }

    Judgement screened(String note, double smallest) {
        return new Judgement(
                metrics,
                findings,
                diagnosis,
                looksLike,
                Stream.concat(Stream.of(note), notes.stream()).toList(),
                separates,
                map,
                smallest);
    }

    /** Joins the groups of a convolution, or the entries of a batch. The worst one speaks for all. */
    public static Judgement pooled(List<Judgement> parts, IntFunction<String> partName) {
        if (parts.size() == 1) {
            return parts.get(0);
        }
        int worstPart = IntStream.range(0, parts.size())
                .boxed()
                .max(Comparator.<Integer, Boolean>comparing(
                                part -> !parts.get(part).passed())
                        .thenComparingDouble(part -> parts.get(part).metrics.budgetUsed()))
                .orElseThrow();
        Judgement worst = parts.get(worstPart);
        long failed = parts.stream().filter(part -> !part.passed()).count();
        String where = partName.apply(worstPart) + " (" + failed + " of " + parts.size() + " fail): ";
        return new Judgement(
                Metrics.pooled(parts.stream().map(Judgement::metrics).toList(), worst.metrics),
                worst.findings.stream()
                        .map(finding -> finding.cause().says(where + finding.text()))
                        .toList(),
                worst.diagnosis,
                worst.looksLike,
                worst.notes,
                parts.stream().allMatch(Judgement::separates),
                worst.map,
                parts.stream().mapToDouble(Judgement::smallestCaught).max().orElse(0));
    }
}
