package dev.gemmguard.report.internal;

import dev.gemmguard.Status;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.internal.Text;
import dev.gemmguard.suite.internal.Entry;
import dev.gemmguard.suite.internal.Kind;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The tables that the text, Markdown and HTML reports share. */
public final class Tables {
    private static final int MOST_CHANGES = 200;

    private Tables() {}

    static String sci(double value) {
        return Double.isNaN(value) ? "-" : Text.sci(value);
    }

    static String percent(double value) {
        return Double.isNaN(value) ? "-" : Text.percent(value);
    }

    private static String factor(double value) {
        return Double.isNaN(value) ? "-" : Text.factor(value);
    }

    private static String seconds(double value) {
        return Double.isNaN(value) ? "-" : Text.seconds(value);
    }

    private static List<String> subjectAndMode(Entry entry) {
        return List.of(entry.label(), entry.mode());
    }

    private static List<Entry> ran(Run run) {
        return run.entries().stream()
                .filter(entry ->
                        entry.status() != Status.SKIPPED && !entry.mode().isEmpty())
                .toList();
    }

    private static List<Entry> only(List<Entry> entries, Kind kind) {
        return entries.stream().filter(entry -> entry.kind() == kind).toList();
    }

    private static String verdict(List<Entry> entries) {
        long failed = entries.stream().filter(Entry::failed).count();
        return entries.isEmpty()
                ? "-"
                : failed > 0
                        ? failed + " FAILED"
                        : entries.stream().allMatch(entry -> entry.status() == Status.SKIPPED) ? "skipped" : "passed";
    }

    private static String measured(List<Entry> entries) {
        String names = entries.stream()
                .filter(entry -> entry.kind() == Kind.PROBE || entry.failed())
                .map(entry -> entry.fact(Entry.MEASURED))
                .filter(name -> !name.isEmpty())
                .distinct()
                .collect(Collectors.joining(", "));
        return names.isEmpty() ? "-" : names;
    }

    /** One row per subject and mode, with the worst figures over its cases. */
    public static Table summary(Run run) {
        List<List<String>> rows = new ArrayList<>();
        Run.grouped(ran(run), Tables::subjectAndMode).forEach((key, entries) -> {
            List<Entry> budgets = only(entries, Kind.BUDGET);
            double bits = budgets.stream()
                    .mapToDouble(entry -> entry.figure("effectiveBits"))
                    .filter(Double::isFinite)
                    .min()
                    .orElse(Double.NaN);
            rows.add(List.of(
                    key.get(0),
                    key.get(1),
                    measured(entries),
                    String.valueOf(budgets.size()),
                    sci(Run.largest(budgets, "maxAbsolute")),
                    sci(Run.largest(budgets, "rmsRelative")),
                    Double.isNaN(bits) ? "-" : Text.fixed(bits, 1),
                    percent(Run.largest(budgets, "budgetUsed")),
                    String.valueOf(budgets.stream()
                            .filter(entry -> entry.facts().containsKey("decidedBy"))
                            .count()),
                    verdict(only(entries, Kind.GOLDEN)),
                    verdict(entries)));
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
                        "by probe",
                        "golden",
                        "verdict"),
                rows,
                Set.of(3, 4, 5, 6, 7, 8));
    }

    static Table arithmetic(Run run) {
        return new Table(
                "Declared against measured arithmetic",
                List.of("subject", "declared", "measured", "probe", "evidence", "verdict"),
                run.of(Kind.PROBE).stream()
                        .map(entry -> List.of(
                                entry.label(),
                                entry.mode(),
                                entry.fact(Entry.MEASURED),
                                entry.name(),
                                entry.fact("summary"),
                                verdict(List.of(entry))))
                        .toList(),
                Set.of());
    }

    /** Timings of real code only: an emulator's or a stand-in's are never shown as speed. */
    public static Table speed(Run run) {
        return timings(run.of(Kind.TIMING).stream()
                .filter(entry ->
                        entry.origin() == Origin.HARDWARE && entry.figures().containsKey("speedup"))
                .toList());
    }

    /** The last entry is the baseline, or as real as it. */
    public static Table timings(List<Entry> entries) {
        return new Table(
                "Speed against accuracy",
                List.of(
                        "subject",
                        "mode",
                        "shape",
                        "median",
                        "spread",
                        "GFLOP/s",
                        "speed-up",
                        "99% interval",
                        "verdict",
                        "error growth",
                        "first call",
                        "setup"),
                entries.stream()
                        .map(entry -> {
                            boolean isBaseline = entry.figure("speedupLow") == 1 && entry.figure("speedupHigh") == 1;
                            boolean real = entry.origin() == Origin.HARDWARE
                                    && entries.get(entries.size() - 1).origin() == Origin.HARDWARE;
                            return List.of(
                                    entry.label(),
                                    entry.mode(),
                                    entry.name().replaceFirst("^time-", ""),
                                    seconds(entry.figure("medianSeconds")),
                                    percent(entry.figure("spread")),
                                    factor(entry.figure("gflops")),
                                    real ? factor(entry.figure("speedup")) : "n/a",
                                    isBaseline || !real
                                            ? "-"
                                            : factor(entry.figure("speedupLow")) + " to "
                                                    + factor(entry.figure("speedupHigh")),
                                    isBaseline ? "baseline" : real ? entry.fact("verdict") : "not a card's",
                                    entry.figure("errorGrowth") < 0.01
                                            ? sci(entry.figure("errorGrowth"))
                                            : factor(entry.figure("errorGrowth")),
                                    seconds(entry.figure("firstCallSeconds")),
                                    seconds(entry.figure("overheadSeconds")));
                        })
                        .toList(),
                Set.of(3, 4, 5, 6, 7, 9, 10, 11));
    }

    /** Goldens that failed, were recorded, or moved by more than a tenth. */
    static Table goldenChanges(Run run) {
        return new Table(
                        "Change against the golden",
                        List.of("subject", "mode", "case", "now / golden", "what changed"),
                        run.of(Kind.GOLDEN).stream()
                                .filter(entry -> entry.failed()
                                        || !(entry.fact(Entry.RECORDED) + entry.fact(Entry.WARNING)).isEmpty()
                                        || Math.abs(entry.figure("ratio") - 1) > 0.1)
                                .sorted(Comparator.comparing(entry -> !entry.failed()))
                                .map(entry -> List.of(
                                        entry.label(),
                                        entry.mode(),
                                        entry.name(),
                                        factor(entry.figure("ratio")),
                                        String.join("; ", entry.findings())
                                                + entry.fact(Entry.RECORDED)
                                                + entry.fact(Entry.WARNING)))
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
                                verdict(List.of(entry)),
                                String.join("; ", entry.notes())))
                        .toList(),
                Set.of());
    }

    public static Table warnings(Run run) {
        return new Table(
                "Warnings",
                List.of("check", "warning"),
                run.entries().stream()
                        .filter(entry -> !entry.fact(Entry.WARNING).isEmpty())
                        .map(entry -> List.of(entry.title(), entry.fact(Entry.WARNING)))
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
                .filter(entry -> !entry.details().isEmpty())
                .map(entry -> List.of(entry.subject(), entry.origin() + ": " + entry.details()))
                .distinct();
        return new Table(
                "Environment",
                List.of("what", "value"),
                Stream.concat(machine, subjects).toList(),
                Set.of());
    }

    /** Runs next to each other, by subject and mode. */
    public static Table sideBySide(List<Run> runs) {
        List<String> header = new ArrayList<>(List.of("subject", "mode"));
        runs.forEach(run -> header.addAll(List.of(run.label() + ": measured", "RMS rel", "verdict")));
        header.add("error, last / first");
        List<Map<List<String>, List<Entry>>> sides = runs.stream()
                .map(run -> Run.grouped(ran(run), Tables::subjectAndMode))
                .toList();
        List<List<String>> rows = sides.stream()
                .flatMap(side -> side.keySet().stream())
                .distinct()
                .map(key -> {
                    List<List<Entry>> groups = sides.stream()
                            .map(side -> side.getOrDefault(key, List.of()))
                            .toList();
                    List<String> row = new ArrayList<>(key);
                    groups.forEach(entries -> row.addAll(
                            List.of(measured(entries), sci(Run.largest(entries, "rmsRelative")), verdict(entries))));
                    row.add(factor(largestGrowth(groups.get(0), groups.get(groups.size() - 1))));
                    return row;
                })
                .toList();
        return new Table(
                "Side by side",
                header,
                rows,
                IntStream.rangeClosed(0, runs.size())
                        .map(side -> Math.min(3 * side + 3, header.size() - 1))
                        .boxed()
                        .collect(Collectors.toSet()));
    }

    /** Over the cases that both runs have. */
    private static double largestGrowth(List<Entry> first, List<Entry> last) {
        Map<String, List<Entry>> before = Run.grouped(first, Entry::name);
        return last.stream()
                .mapToDouble(entry -> entry.figure("rmsRelative")
                        / Run.largest(before.getOrDefault(entry.name(), List.of()), "rmsRelative"))
                .filter(Double::isFinite)
                .max()
                .orElse(Double.NaN);
    }
}
