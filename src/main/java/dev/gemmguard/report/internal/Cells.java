package dev.gemmguard.report.internal;

import dev.gemmguard.Status;
import dev.gemmguard.internal.Text;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Kind;
import java.util.List;
import java.util.stream.Collectors;

/** The wording of table cells. A dash stands for what was not measured. */
final class Cells {
    private static final String FAILED = " FAILED";

    private Cells() {}

    static String sci(double value) {
        return Double.isNaN(value) ? "-" : Text.sci(value);
    }

    static String percent(double value) {
        return Double.isNaN(value) ? "-" : Text.percent(value);
    }

    static String factor(double value) {
        return Double.isNaN(value) ? "-" : Text.factor(value);
    }

    static String seconds(double value) {
        return Double.isNaN(value) ? "-" : Text.seconds(value);
    }

    static boolean isFailedVerdict(String cell) {
        return cell.endsWith(FAILED);
    }

    static String verdict(List<Entry> entries) {
        long failed = entries.stream().filter(Entry::failed).count();
        return entries.isEmpty()
                ? "-"
                : failed > 0
                        ? failed + FAILED
                        : entries.stream().allMatch(entry -> entry.status() == Status.SKIPPED) ? "skipped" : "passed";
    }

    static String measured(List<Entry> entries) {
        String names = entries.stream()
                .filter(entry -> entry.kind() == Kind.PROBE || entry.failed())
                .map(entry -> entry.fact(entry.has(Fact.DECLARATION) ? Fact.DECLARATION : Fact.MEASURED))
                .filter(name -> !name.isEmpty())
                .distinct()
                .collect(Collectors.joining(", "));
        return names.isEmpty() ? "-" : names;
    }
}
