package dev.gemmguard.report.internal;

import com.samskivert.mustache.Mustache;
import dev.gemmguard.Status;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Json;
import dev.gemmguard.internal.Text;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Kind;
import java.io.StringReader;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One page with its styles, scripts and data inside. The template escapes every text that it is given. */
final class HtmlReport {
    private static final String CHARTS = "/META-INF/resources/webjars/chart.js/4.4.3/dist/chart.umd.js";
    private static final String OWN = "/dev/gemmguard/report/";

    private HtmlReport() {}

    static String of(Run run, List<Run> sides) {
        List<Entry> failures = run.entries().stream().filter(Entry::failed).toList();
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
                        .map(entry -> entry.provenance().source().toString())
                        .distinct()
                        .collect(Collectors.joining(" or ")));
        page.put("hasFailures", !failures.isEmpty());
        page.put(
                "failures",
                IntStream.range(0, failures.size())
                        .mapToObj(index -> failure(failures.get(index), index == 0))
                        .toList());
        page.put("advice", tables(Stream.of(Hints.switchesFor(failures))));
        page.put(
                "first",
                tables(Stream.concat(
                        Stream.of(Tables.warnings(run)),
                        sides.size() < 2 ? Stream.empty() : Stream.of(SideBySide.of(sides)))));
        page.put("arithmetic", tables(Stream.of(Tables.arithmetic(run))));
        page.put("hasBudgets", !run.of(Kind.BUDGET).isEmpty());
        page.put(
                "grids",
                Run.grouped(run.of(Kind.BUDGET), Entry::label).entrySet().stream()
                        .map(group -> grid(group.getKey(), group.getValue()))
                        .toList());
        page.put(
                "goldenSummary",
                Text.count(goldens.size(), "result") + " compared, of which "
                        + goldens.stream().filter(Entry::failed).count()
                        + " failed. Any that moved by more than a tenth are listed.");
        page.put("golden", tables(Stream.of(Tables.goldenChanges(run))));
        page.put("speed", tables(Stream.of(SpeedTable.of(run))));
        page.put(
                "last",
                tables(Stream.of(
                        Tables.others(run),
                        Tables.summary(run),
                        Tables.skipped(run),
                        Tables.overrides(run),
                        Tables.environment(run))));
        page.put("style", Disk.resource(OWN + "report.css"));
        page.put("charts", Disk.resource(CHARTS).replaceAll("//# sourceMappingURL=.*", ""));
        page.put("script", Disk.resource(OWN + "report.js"));
        // No name may close the script element that holds the data.
        page.put(
                "data",
                Json.MAPPER
                        .valueToTree(Map.of(
                                "errors",
                                points(run.of(Kind.BUDGET), Figure.K, Figure.RMS_RELATIVE, Figure.ALLOWED_RMS_RELATIVE),
                                "speeds",
                                points(
                                        run.of(Kind.TIMING).stream()
                                                .filter(entry ->
                                                        entry.provenance().isReal())
                                                .toList(),
                                        Figure.ERROR_GROWTH,
                                        Figure.SPEEDUP,
                                        Figure.SPEEDUP)))
                        .toString()
                        .replace("<", "\\u003c"));
        return Mustache.compiler()
                .emptyStringIsFalse(true)
                .withLoader(name -> new StringReader(Disk.resource(OWN + name + ".mustache")))
                .compile(Disk.resource(OWN + "report.mustache"))
                .execute(page);
    }

    private static Map<String, Object> failure(Entry entry, boolean open) {
        String brief = entry.toString();
        return Map.of(
                "title",
                entry.kind() + ": " + entry.title(),
                "finding",
                entry.findings().stream().findFirst().orElse(""),
                "open",
                open,
                "text",
                brief.substring(brief.indexOf('\n') + 1).stripIndent(),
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
                                row.get(column).matches("\\d+ FAILED")
                                        ? "bad"
                                        : table.numeric().contains(column)
                                                ? "number"
                                                : row.get(column).length() > 48 ? "prose" : ""))
                        .toList());
        return Map.of(
                "title",
                table.title(),
                "header",
                cells.apply(table.header()),
                "rows",
                table.rows().stream().map(cells).toList());
    }

    /** One subject's cases down, and its modes across. */
    private static Map<String, Object> grid(String subject, List<Entry> entries) {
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
        return Map.of(
                "subject",
                subject,
                "modes",
                modes,
                "rows",
                rows,
                "most",
                Cells.percent(Run.largest(entries, Figure.BUDGET_USED)),
                "open",
                entries.stream().anyMatch(Entry::failed));
    }

    private static Map<String, String> cell(List<Entry> entries) {
        double used = Run.largest(entries, Figure.BUDGET_USED);
        boolean failed = entries.stream().anyMatch(Entry::failed);
        return Map.of(
                "text",
                (failed && Double.isNaN(used) ? "failed" : Cells.percent(used))
                        + (entries.stream().anyMatch(entry -> entry.has(Fact.DECIDED_BY)) ? "*" : ""),
                "class",
                failed ? "over" : Double.isNaN(used) ? "" : "used" + (int) Math.min(3, used * 4),
                "notes",
                entries.stream().flatMap(entry -> entry.notes().stream()).collect(Collectors.joining("; ")));
    }

    private static List<Map<String, Object>> points(List<Entry> entries, Figure x, Figure y, Figure limit) {
        return entries.stream()
                .filter(entry -> entry.figure(x) > 0 && entry.figure(y) > 0)
                .map(entry -> Map.<String, Object>of(
                        "subject",
                        entry.label(),
                        "mode",
                        entry.mode(),
                        "name",
                        entry.name(),
                        "x",
                        entry.figure(x),
                        "y",
                        entry.figure(y),
                        "limit",
                        entry.has(limit) ? entry.figure(limit) : 0.0,
                        "failed",
                        entry.failed()))
                .toList();
    }
}
