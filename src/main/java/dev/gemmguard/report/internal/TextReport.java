package dev.gemmguard.report.internal;

import dev.gemmguard.internal.Text;
import dev.gemmguard.result.internal.Entry;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A run as a terminal shows it. */
public final class TextReport {
    private static final int MOST_FAILURES = 8;
    private static final int MOST_WARNINGS = 20;

    private TextReport() {}

    public static String of(Run run) {
        List<String> sections = new ArrayList<>(List.of(
                Tables.summary(run).text(),
                SpeedTable.of(run).text(),
                list(Tables.skipped(run), Integer.MAX_VALUE),
                list(Tables.warnings(run), MOST_WARNINGS)));
        List<Entry> failures = run.entries().stream().filter(Entry::failed).toList();
        // One failure per subject, mode and instrument first, so that a common fault cannot crowd out a rare one.
        List<Entry> shown = Stream.concat(
                        Run.grouped(failures, entry -> List.of(entry.subject(), entry.mode(), entry.kind()))
                                .values()
                                .stream()
                                .map(group -> group.get(0)),
                        failures.stream().limit(3))
                .distinct()
                .limit(MOST_FAILURES)
                .toList();
        shown.forEach(entry -> sections.add(entry + "\n"));
        if (failures.size() > shown.size()) {
            sections.add(Text.count(failures.size() - shown.size(), "more failure") + " in the report.\n");
        }
        sections.add(Hints.advice(failures).stream().map(line -> line + "\n").collect(Collectors.joining()));
        return sections.stream().filter(section -> !section.isEmpty()).collect(Collectors.joining("\n"));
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
