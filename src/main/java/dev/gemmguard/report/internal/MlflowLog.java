package dev.gemmguard.report.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.internal.Text;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.result.internal.Policy;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/** A saved run in MLflow: one run for each mode, with its parameters, its metrics and the reports. */
public final class MlflowLog {
    private static final int LONGEST_VALUE = 500;

    private MlflowLog() {}

    /** Returns what it did, as a sentence. */
    public static String send(Run run, String uri, String experimentName) {
        MlflowClient client = new MlflowClient(uri, System.getenv());
        String experiment = client.experiment(experimentName);
        Map<String, String> reports =
                Map.of(ReportFolder.HTML, HtmlReport.of(run, List.of()), ReportFolder.MARKDOWN, MarkdownReport.of(run));
        Map<String, List<Entry>> byMode = Run.grouped(
                run.entries().stream()
                        .filter(entry -> !entry.mode().isEmpty() && entry.kind() != Kind.AVAILABILITY)
                        .toList(),
                Entry::mode);
        boolean uploaded = true;
        for (List<Entry> entries : byMode.values()) {
            long now = System.currentTimeMillis();
            JsonNode info = client.post(
                            "runs/create",
                            Map.of(
                                    "experiment_id",
                                    experiment,
                                    "run_name",
                                    entries.get(0).mode(),
                                    "start_time",
                                    now))
                    .path("run")
                    .path("info");
            String id = info.path("run_id").asText();
            client.post(
                    "runs/log-batch",
                    Map.of(
                            "run_id",
                            id,
                            "params",
                            parameters(run, entries).entrySet().stream()
                                    .map(each -> Map.of(
                                            "key",
                                            each.getKey(),
                                            "value",
                                            each.getValue()
                                                    .substring(
                                                            0,
                                                            Math.min(
                                                                    LONGEST_VALUE,
                                                                    each.getValue()
                                                                            .length()))))
                                    .toList(),
                            "metrics",
                            metrics(entries).entrySet().stream()
                                    .filter(each -> Double.isFinite(each.getValue()))
                                    .map(each ->
                                            Map.of("key", each.getKey(), "value", each.getValue(), "timestamp", now))
                                    .toList()));
            for (Map.Entry<String, String> report : reports.entrySet()) {
                uploaded &= client.upload(info.path("artifact_uri").asText(), report.getKey(), report.getValue());
            }
            client.post(
                    "runs/update",
                    Map.of(
                            "run_id",
                            id,
                            "status",
                            Policy.overall(entries) == Outcome.FAILED ? "FAILED" : "FINISHED",
                            "end_time",
                            System.currentTimeMillis()));
        }
        return "Logged " + Text.count(byMode.size(), "run") + " to the MLflow experiment " + Text.quote(experimentName)
                + (uploaded ? "." : ", without the reports: the server does not serve artifacts.");
    }

    private static Map<String, String> parameters(Run run, List<Entry> entries) {
        Function<Function<Entry, String>, String> all = text -> entries.stream()
                .map(text)
                .filter(each -> !each.isEmpty())
                .distinct()
                .collect(Collectors.joining(", "));
        Map<String, String> parameters = new TreeMap<>(Map.of(
                "mode",
                entries.get(0).mode(),
                "subjects",
                all.apply(Entry::label),
                "origin",
                all.apply(entry -> entry.provenance().origin().toString()),
                "profile",
                all.apply(entry -> entry.fact(Fact.PROFILE)),
                "measured",
                Cells.measured(entries),
                "environment",
                run.label(),
                "verdict",
                Policy.overall(entries).toString()));
        run.environment().forEach((key, value) -> parameters.putIfAbsent(key.replaceAll("[^\\w ]", "_"), value));
        return parameters;
    }

    private static Map<String, Double> metrics(List<Entry> entries) {
        return Map.of(
                "typicalError",
                BudgetTable.median(entries, Figure.RMS_RELATIVE),
                "worstError",
                Run.largest(entries, Figure.RMS_RELATIVE),
                "maxAbsolute",
                Run.largest(entries, Figure.MAX_ABSOLUTE),
                "effectiveBits",
                BudgetTable.median(entries, Figure.EFFECTIVE_BITS),
                "budgetUsed",
                Run.largest(entries, Figure.BUDGET_USED),
                "speedup",
                BudgetTable.median(
                        entries.stream()
                                .filter(entry -> entry.provenance().isReal())
                                .toList(),
                        Figure.SPEEDUP),
                "passed",
                (double) entries.stream()
                        .filter(entry -> entry.outcome() == Outcome.PASSED)
                        .count(),
                "failed",
                (double) entries.stream().filter(Entry::failed).count());
    }
}
