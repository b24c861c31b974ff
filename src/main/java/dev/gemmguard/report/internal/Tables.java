package dev.gemmguard.report.internal;

import dev.gemmguard.Status;
import dev.gemmguard.internal.Text;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Kind;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The tables that the text, Markdown and HTML reports share. */
public final class Tables {
    private static final int MOST_CHANGES = 200;

    private Tables() {}

    /** What was not skipped, by subject and mode. */
    static Map<List<String>, List<Entry>> bySubjectAndMode(Run run) {
        return Run.grouped(
                run.entries().stream()
                        .filter(entry -> entry.status() != Status.SKIPPED
                                && !entry.mode().isEmpty())
                        .toList(),
                entry -> List.of(entry.label(), entry.mode()));
    }

    private static List<Entry> only(List<Entry> entries, Kind kind) {
        return entries.stream().filter(entry -> entry.kind() == kind).toList();
    }

    /** One row per subject and mode, with the worst figures over its cases. */
    public static Table summary(Run run) {
        List<List<String>> rows = new ArrayList<>();
        bySubjectAndMode(run).forEach((key, entries) -> {
            List<Entry> budgets = only(entries, Kind.BUDGET);
            double bits = budgets.stream()
                    .mapToDouble(entry -> entry.figure(Figure.EFFECTIVE_BITS))
                    .filter(Double::isFinite)
                    .min()
                    .orElse(Double.NaN);
            rows.add(List.of(
                    key.get(0),
                    key.get(1),
                    Cells.measured(entries),
                    String.valueOf(budgets.size()),
                    Cells.sci(Run.largest(budgets, Figure.MAX_ABSOLUTE)),
                    Cells.sci(Run.largest(budgets, Figure.RMS_RELATIVE)),
                    Double.isNaN(bits) ? "-" : Text.fixed(bits, 1),
                    Cells.percent(Run.largest(budgets, Figure.BUDGET_USED)),
                    Cells.sci(Run.largest(budgets, Figure.RESOLUTION)),
                    String.valueOf(budgets.stream()
                            .filter(entry -> entry.has(Fact.DECIDED_BY))
                            .count()),
                    Cells.verdict(only(entries, Kind.GOLDEN)),
                    Cells.verdict(entries)));
        });
        return new Table(
                "Summary",
                List.of(
                        "subject",
                        "declared",
                        "measured",
                        "cases",
                        "max abs",
                        "RMS rel",
                        "bits",
                        "budget",
                        "resolution",
                        "by probe",
                        "golden",
                        "verdict"),
                rows,
                Set.of(3, 4, 5, 6, 7, 8, 9));
    }

    static Table arithmetic(Run run) {
        return new Table(
                "Declared against measured arithmetic",
                List.of("subject", "declared", "measured", "probe", "evidence", "verdict"),
                run.of(Kind.PROBE).stream()
                        .filter(entry -> !entry.has(Figure.EQUAL_SHARE))
                        .map(entry -> List.of(
                                entry.label(),
                                entry.mode(),
                                Cells.measured(List.of(entry)),
                                entry.name(),
                                entry.fact(Fact.SUMMARY),
                                Cells.verdict(List.of(entry))))
                        .toList(),
                Set.of());
    }

    static Table emulation(Run run) {
        return new Table(
                "Bits that the emulator predicted",
                List.of("subject", "mode", "equal", "recipe"),
                run.of(Kind.PROBE).stream()
                        .filter(entry -> entry.has(Figure.EQUAL_SHARE))
                        .map(entry -> List.of(
                                entry.label(),
                                entry.mode(),
                                Text.fixed(Math.floor(1000 * entry.figure(Figure.EQUAL_SHARE)) / 10, 1) + "%",
                                entry.fact(Fact.SUMMARY)))
                        .toList(),
                Set.of(2));
    }

    /** The survey's large case, by itself. */
    static Table large(Run run) {
        return new Table(
                "Error at 2048x2048x2048",
                List.of("subject", "mode", "max abs", "RMS rel", "bits", "verdict"),
                run.of(Kind.BUDGET).stream()
                        .filter(entry -> entry.name().equals("normal-2048x2048x2048"))
                        .map(entry -> List.of(
                                entry.label(),
                                entry.mode(),
                                Cells.sci(entry.figure(Figure.MAX_ABSOLUTE)),
                                Cells.sci(entry.figure(Figure.RMS_RELATIVE)),
                                Cells.factor(entry.figure(Figure.EFFECTIVE_BITS)),
                                Cells.verdict(List.of(entry))))
                        .toList(),
                Set.of(2, 3, 4));
    }

    /** What a float32 caller gets who sets nothing. */
    static Table defaults(Run run) {
        return new Table(
                "Defaults",
                List.of("subject", "operation", "measured"),
                run.of(Kind.PROBE).stream()
                        .filter(entry -> entry.name().startsWith("untouched")
                                && entry.provenance().isReal())
                        .map(entry -> List.of(
                                entry.label(),
                                entry.name().equals("untouched") ? "matmul" : "convolution",
                                Cells.measured(List.of(entry))))
                        .toList(),
                Set.of());
    }

    static List<Table> studies(Run run) {
        return run.studies().stream()
                .map(study -> new Table(
                        "Study: " + study.title(),
                        study.rows().get(0),
                        study.rows().subList(1, study.rows().size()),
                        Set.of(2, 3, 4)))
                .toList();
    }

    /** Goldens that failed, were recorded, or moved by more than a tenth. */
    static Table goldenChanges(Run run) {
        return new Table(
                        "Change against the golden",
                        List.of("subject", "mode", "case", "now / golden", "what changed"),
                        run.of(Kind.GOLDEN).stream()
                                .filter(entry -> entry.failed()
                                        || !(entry.fact(Fact.RECORDED) + entry.fact(Fact.WARNING)).isEmpty()
                                        || Math.abs(entry.figure(Figure.RATIO) - 1) > 0.1)
                                .sorted(Comparator.comparing(entry -> !entry.failed()))
                                .map(entry -> List.of(
                                        entry.label(),
                                        entry.mode(),
                                        entry.name(),
                                        Cells.factor(entry.figure(Figure.RATIO)),
                                        String.join("; ", entry.findings())
                                                + entry.fact(Fact.RECORDED)
                                                + entry.fact(Fact.WARNING)))
                                .toList(),
                        Set.of(3))
                .atMost(MOST_CHANGES);
    }

    static Table others(Run run) {
        return new Table(
                "Contracts and algorithms",
                List.of("subject", "mode", "check", "verdict", "notes"),
                Stream.concat(run.of(Kind.CONTRACT).stream(), run.of(Kind.ALGORITHM).stream())
                        .filter(entry -> entry.status() != Status.SKIPPED)
                        .map(entry -> List.of(
                                entry.label(),
                                entry.mode(),
                                entry.name(),
                                Cells.verdict(List.of(entry)),
                                String.join("; ", entry.notes())))
                        .toList(),
                Set.of());
    }

    public static Table warnings(Run run) {
        return new Table(
                "Warnings",
                List.of("check", "warning"),
                run.entries().stream()
                        .filter(entry -> !entry.fact(Fact.WARNING).isEmpty())
                        .map(entry -> List.of(entry.title(), entry.fact(Fact.WARNING)))
                        .toList(),
                Set.of());
    }

    /** One row per reason. */
    public static Table skipped(Run run) {
        List<List<String>> rows = new ArrayList<>();
        Run.grouped(
                        run.entries().stream()
                                .filter(entry -> entry.status() == Status.SKIPPED)
                                .toList(),
                        entry -> List.of(
                                entry.kind().toString(),
                                entry.notes().stream().findFirst().orElse("")))
                .forEach((key, entries) -> {
                    String what = Run.grouped(entries, Entry::label).entrySet().stream()
                            .map(group -> (group.getKey() + " "
                                            + group.getValue().stream()
                                                    .map(entry -> (entry.mode() + " " + entry.name()).strip())
                                                    .distinct()
                                                    .collect(Collectors.joining(", ")))
                                    .strip())
                            .collect(Collectors.joining("; "));
                    rows.add(List.of(
                            entries.get(0).kind() == Kind.AVAILABILITY ? what : key.get(0) + " of " + what,
                            key.get(1)));
                });
        return new Table("Skipped, and why", List.of("what", "why"), rows, Set.of());
    }

    static Table overrides(Run run) {
        return new Table(
                "Overrides",
                List.of("profile", "applies to", "limits", "reason"),
                run.overrides().stream()
                        .map(each -> List.of(each.profile(), each.scope(), each.limits(), each.reason()))
                        .toList(),
                Set.of());
    }

    static Table environment(Run run) {
        Stream<List<String>> machine =
                run.environment().entrySet().stream().map(fact -> List.of(fact.getKey(), fact.getValue()));
        Stream<List<String>> subjects = run.entries().stream()
                .filter(entry -> !entry.provenance().details().isEmpty())
                .map(entry -> List.of(
                        entry.subject(),
                        entry.provenance().origin() + ": " + entry.provenance().details()))
                .distinct();
        return new Table(
                "Environment",
                List.of("what", "value"),
                Stream.concat(machine, subjects).toList(),
                Set.of());
    }
}
