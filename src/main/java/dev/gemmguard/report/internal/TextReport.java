package dev.gemmguard.report.internal;

import dev.gemmguard.Status;
import dev.gemmguard.internal.Text;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Outcome;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** A run as a terminal shows it. */
public final class TextReport {
    private static final int MOST_CAUSES = 8;

    private static final int FEW = 4;

    private TextReport() {}

    public static String of(Run run, boolean verbose) {
        List<String> sections = new ArrayList<>(List.of(BudgetTable.brief(run).text()));
        if (verbose) {
            sections.addAll(List.of(
                    Tables.summary(run).text(),
                    SpeedTable.of(run).text(),
                    Tables.large(run).text(),
                    Tables.defaults(run).text(),
                    Tables.emulation(run).text(),
                    list(Tables.skipped(run), Integer.MAX_VALUE)));
        } else {
            sections.add(overview(run));
        }
        sections.add(Warnings.of(run.entries()).stream()
                .map(warning -> "Warning: " + warning + "\n")
                .collect(Collectors.joining()));
        List<FailureGroup> causes = FailureGroup.of(run.entries());
        causes.stream()
                .limit(MOST_CAUSES)
                .forEach(cause ->
                        sections.add("FAILED: " + cause + "\n" + cause.entries().get(0) + "\n"));
        if (causes.size() > MOST_CAUSES) {
            sections.add(Text.count(causes.size() - MOST_CAUSES, "more cause") + " in the report.\n");
        }
        sections.add(
                Hints.advice(run.entries()).stream().map(line -> line + "\n").collect(Collectors.joining()));
        return sections.stream().filter(section -> !section.isEmpty()).collect(Collectors.joining("\n"));
    }

    /** What ran, and in a few lines what did not. */
    private static String overview(Run run) {
        String subjects = run.entries().stream()
                .filter(entry -> entry.status() != Status.SKIPPED)
                .map(Entry::label)
                .distinct()
                .collect(Collectors.joining(", "));
        List<Entry> timings = run.of(Kind.TIMING).stream()
                .filter(entry -> entry.outcome() == Outcome.PASSED)
                .toList();
        Set<String> modesRun = BudgetTable.byMode(run).keySet();
        // Every run has emulators that cannot be timed, and modes that one back end lacks and another runs.

        Table weighty = Tables.skipped(run.withEntries(run.entries().stream()
                .filter(entry -> entry.outcome() == Outcome.UNDECIDED
                        || (entry.outcome() == Outcome.NOT_APPLICABLE
                                && !modesRun.contains(entry.mode())
                                && entry.kind() != Kind.TIMING))
                .toList()));
        return "Checked: " + subjects + ".\n"
                + (timings.isEmpty()
                        ? ""
                        : "Timing limits met: "
                                + timings.stream()
                                        .map(entry -> entry.label() + " " + entry.mode())
                                        .collect(Collectors.joining(", "))
                                + ".\n")
                + list(weighty, FEW)
                + "--verbose gives each back end's figures, the timings and every skip.\n";
    }

    private static String list(Table table, int most) {
        return table.rows().isEmpty()
                ? ""
                : table.title() + ":\n"
                        + table.atMost(most).rows().stream()
                                .map(row -> "  " + String.join(": ", row).replaceFirst(": $", "") + "\n")
                                .collect(Collectors.joining());
    }
}
