package dev.gemmguard.suite.internal.check;

import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.suite.internal.search.Exploration;
import dev.gemmguard.suite.internal.search.WorstUlps;
import dev.gemmguard.suite.internal.shrink.Literals;
import java.util.List;
import java.util.Optional;

/**
 * What an entry says of the edges among which its inputs were found.
 *
 * @param isChosen whether the inputs are edges themselves, so that only the limits on single elements apply
 */
public record EdgeReport(
        boolean isChosen,
        double used,
        List<String> advice,
        List<String> summary,
        Optional<WorstUlps> ulps,
        boolean isWide) {
    /** For edges that a user's own code has put through a kernel. */
    public static final EdgeReport HANDED_OUT = new EdgeReport(true, 0, List.of(), List.of(), Optional.empty(), false);

    public static EdgeReport of(Exploration.Found found, Recipe mode) {
        return new EdgeReport(
                !found.isUsual(), found.used(), found.advice(), found.summary(), found.ulps(), mode.isWide());
    }

    /** Plain caps were written for other data. */
    Tolerance limits(Tolerance profile) {
        return isChosen ? profile.withoutCaps().onSingleElements() : profile.withoutCaps();
    }

    void addTo(Entry.Builder entry, boolean hasFailed) {
        if (hasFailed) {
            entry.diagnosis(advice);
        } else {
            entry.notes(advice).notes(summary);
        }
        ulps.filter(worst -> Double.isFinite(worst.ulps()))
                .ifPresent(worst -> entry.figure(Figure.WORST_ULPS, worst.ulps())
                        .figure(Figure.WORST_ULPS_AT, worst.argument())
                        .note("the worst error of the arguments tried is " + Text.digits(worst.ulps(), 3) + " ulps, at "
                                + Literals.shortest(worst.argument(), isWide)));
    }
}
