package dev.gemmguard.report.internal;

import com.samskivert.mustache.Mustache;
import dev.gemmguard.Status;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Text;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.result.internal.Policy;
import java.io.StringReader;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One page with its styles and its script inside. The template escapes every text that it is given. */
final class HtmlReport {

    private static final String OWN = "/dev/gemmguard/report/";

    private HtmlReport() {}

    static String of(Run run, List<Run> sides) {
        Map<Boolean, List<List<Entry>>> kernels = Run.grouped(run.entries(), Entry::label).values().stream()
                .collect(Collectors.partitioningBy(entries -> entries.stream().anyMatch(Entry::failed)));
        List<Map<String, Object>> others = Objects.requireNonNull(kernels.get(false)).stream()
                .flatMap(entries -> grid(entries).stream())
                .toList();
        List<Entry> goldens = run.of(Kind.GOLDEN).stream()
                .filter(entry -> entry.status() != Status.SKIPPED)
                .toList();
        Map<String, Object> page = new HashMap<>();
        page.put("status", run.status().toString());
        page.put(
                "verdict",
                Character.toUpperCase(run.verdict().charAt(0)) + run.verdict().substring(1));
        page.put("counts", run.counts());
        page.put("label", run.label());
        page.put(
                "origins",
                run.entries().stream()
                        .filter(entry -> entry.provenance().isModel() && entry.status() != Status.SKIPPED)
                        .map(entry -> entry.provenance().origin().toString())
                        .distinct()
                        .collect(Collectors.joining(" or ")));
        page.put(
                "failed",
                Objects.requireNonNull(kernels.get(true)).stream()
                        .map(HtmlReport::failedKernel)
                        .toList());
        page.put("others", others);
        page.put("othersCount", others.isEmpty() ? "" : Text.count(others.size(), "kernel"));
        page.put("advice", tables(Stream.of(Hints.switchesFor(run.entries()))));
        page.put("budget", tables(Stream.of(BudgetTable.brief(run))));
        page.put("explanation", BudgetTable.EXPLANATION);
        page.put("plans", PlanChart.of(run));
        page.put("chart", ModeChart.of(run).stream().toList());
        page.put(
                "first",
                tables(Stream.of(
                                sides.size() < 2 ? Stream.<Table>empty() : Stream.of(SideBySide.of(sides)),
                                Tables.studies(run).stream(),
                                Stream.of(Tables.large(run), Tables.emulation(run)))
                        .flatMap(each -> each)));
        page.put(
                "goldenSummary",
                Text.count(goldens.size(), "result") + " compared, of which "
                        + goldens.stream().filter(Entry::failed).count()
                        + " failed. Any that moved by more than a tenth are listed.");
        page.put("golden", tables(Stream.of(Tables.goldenChanges(run))));
        page.put(
                "details",
                tables(Stream.of(
                        Tables.warnings(run),
                        BudgetTable.bySubject(run),
                        Tables.defaults(run),
                        Tables.arithmetic(run),
                        SpeedTable.of(run),
                        Tables.others(run),
                        Tables.summary(run),
                        Tables.skipped(run),
                        Tables.overrides(run),
                        Tables.environment(run))));
        page.put("style", Disk.resource(OWN + "report.css"));
        page.put("script", Disk.resource(OWN + "report.js"));
        return Mustache.compiler()
                .emptyStringIsFalse(true)
                .withLoader(name -> new StringReader(Disk.resource(OWN + name + ".mustache")))
                .compile(Disk.resource(OWN + "report.mustache"))
                .execute(page);
    }

    private static Map<String, Object> failedKernel(List<Entry> entries) {
        return Map.of(
                "kernel",
                entries.get(0).label(),
                "causes",
                Run.grouped(entries, Entry::mode).values().stream()
                        .flatMap(ofMode -> FailureGroup.of(ofMode).stream())
                        .map(HtmlReport::cause)
                        .toList(),
                "grid",
                grid(entries).stream().toList());
    }

    private static Map<String, Object> cause(FailureGroup cause) {
        Entry first = cause.entries().get(0);
        return Map.of(
                "mode",
                first.mode(),
                "headline",
                cause.headline(),
                "reach",
                Text.count(cause.entries().size(), "case"),
                "example",
                first.name(),
                "why",
                Stream.concat(
                                first.findings().stream().limit(1).map(finding -> finding + "."),
                                first.diagnosis().stream())
                        .collect(Collectors.joining(" ")),
                "action",
                first.rerunAction(),
                "rerun",
                first.rerun(),
                "cases",
                cause.entries().stream().map(HtmlReport::failure).toList());
    }

    private static Map<String, Object> failure(Entry entry) {
        return Map.of(
                "title",
                entry.kind() + ": " + entry.name(),
                "text",
                String.join("\n", entry.details()),
                "map",
                String.join("/", entry.map()));
    }

    private static List<Map<String, Object>> tables(Stream<Table> tables) {
        return tables.filter(table -> !table.rows().isEmpty())
                .map(HtmlReport::table)
                .toList();
    }

    private static Map<String, Object> table(Table table) {
        Function<List<String>, Object> cells = row -> Map.of(
                "cells",
                IntStream.range(0, row.size())
                        .mapToObj(column -> Map.of(
                                "text",
                                row.get(column),
                                "class",
                                Cells.isFailedVerdict(row.get(column))
                                        ? "bad"
                                        : table.numeric().contains(column)
                                                ? "number"
                                                : row.get(column).length() > 48 ? "prose" : ""))
                        .toList());
        return Map.of(
                "title",
                table.title(),
                "count",
                table.rows().size(),
                "header",
                cells.apply(table.header()),
                "rows",
                table.rows().stream().map(cells).toList());
    }

    /** One subject's cases down, and its modes across. */
    private static Optional<Map<String, Object>> grid(List<Entry> all) {
        List<Entry> entries =
                all.stream().filter(entry -> entry.kind() == Kind.BUDGET).toList();
        List<String> modes = entries.stream().map(Entry::mode).distinct().toList();
        List<Map<String, Object>> rows = Run.grouped(entries, Entry::name).entrySet().stream()
                .map(row -> Map.<String, Object>of(
                        "name",
                        row.getKey(),
                        "cells",
                        modes.stream()
                                .map(mode -> cell(row.getValue().stream()
                                        .filter(entry -> entry.mode().equals(mode))
                                        .toList()))
                                .toList()))
                .toList();
        return entries.stream()
                .findFirst()
                .map(first -> Map.of(
                        "subject",
                        first.label(),
                        "modes",
                        modes,
                        "rows",
                        rows,
                        "summary",
                        Text.count(entries.size(), "case") + " in "
                                + (modes.size() > 3 ? modes.size() + " modes" : String.join(", ", modes))
                                + ", with at most " + Cells.percent(Run.largest(entries, Figure.BUDGET_USED))
                                + " of the budget used" + resolution(entries),
                        "probed",
                        entries.stream().anyMatch(entry -> entry.has(Fact.DECIDED_BY))));
    }

    /** Runs that older releases saved have none. */
    private static String resolution(List<Entry> entries) {
        double coarsest = Run.largest(entries, Figure.RESOLUTION);
        return Double.isNaN(coarsest) ? "" : ", and a resolution of " + Cells.sci(coarsest) + " or finer";
    }

    private static Map<String, String> cell(List<Entry> entries) {
        double used = Run.largest(entries, Figure.BUDGET_USED);
        boolean failed = entries.stream().anyMatch(Entry::failed);
        return Map.of(
                "text",
                (failed && !(used > 1)
                                ? "failed"
                                : Policy.overall(entries) == Outcome.UNDECIDED ? "undecided" : Cells.percent(used))
                        + (entries.stream().anyMatch(entry -> entry.has(Fact.DECIDED_BY)) ? "*" : ""),
                "class",
                failed
                        ? "over"
                        : Policy.overall(entries) != Outcome.PASSED || Double.isNaN(used)
                                ? ""
                                : "used" + (int) Math.min(3, used * 4),
                "notes",
                entries.stream().flatMap(entry -> entry.notes().stream()).collect(Collectors.joining("; ")));
    }
}
