package dev.gemmguard.report.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.Status;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.internal.Json;
import dev.gemmguard.internal.Names;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.result.internal.StudyTable;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/** The saved form of a run. Keys are spelt out here, so that renaming a field cannot change the format. */
public final class RunJson {
    private static final String FORMAT = "gemmguard-run";
    private static final int VERSION = 1;

    private RunJson() {}

    public static Map<String, Object> of(Run run) {
        Map<String, Object> json = Json.document(FORMAT, VERSION);
        json.put("status", run.status().toString());
        for (Status status : Status.values()) {
            json.put(status.toString(), run.count(status));
        }
        json.put("label", run.label());
        json.put("environment", run.environment());
        json.put("limits", run.limits().stream().map(RunJson::of).toList());
        json.put("overrides", run.overrides().stream().map(RunJson::of).toList());
        json.put("results", run.entries().stream().map(RunJson::of).toList());
        if (!run.studies().isEmpty()) {
            json.put(
                    "studies",
                    run.studies().stream()
                            .map(study -> new TreeMap<>(Map.of("title", study.title(), "rows", study.rows())))
                            .toList());
        }
        return json;
    }

    private static Map<String, String> of(Run.Allowance allowance) {
        return new TreeMap<>(Map.of(
                "profile",
                allowance.profile(),
                "scope",
                allowance.scope(),
                "limits",
                allowance.limits(),
                "reason",
                allowance.reason()));
    }

    public static Map<String, Object> of(Entry entry) {
        Map<String, Object> json = new LinkedHashMap<>();
        json.put("kind", entry.kind().toString());
        json.put("subject", entry.subject());
        json.put("origin", entry.provenance().origin().toString());
        json.put("details", entry.provenance().details());
        json.put("mode", entry.mode());
        json.put("case", entry.name());
        json.put("status", entry.status().toString());
        json.put("findings", entry.findings());
        json.put("diagnosis", entry.diagnosis());
        json.put("notes", entry.notes());
        Map<String, Number> figures = new LinkedHashMap<>();
        entry.figures()
                .forEach((key, value) -> figures.put(
                        key, value == Math.rint(value) && Math.abs(value) < 1e15 ? (Number) value.longValue() : value));
        json.put("figures", figures);
        json.put("facts", entry.facts());
        json.put("map", entry.map());
        json.put("rerun", entry.rerun());
        return json;
    }

    public static Run read(Path file) {
        return read(file, Json.read(file, FORMAT, VERSION));
    }

    static Run read(Path file, JsonNode json) {
        try {
            if (!json.path("results").isArray()) {
                throw new GemmGuardException("it has no 'results'");
            }
            return new Run(
                    json.path("label").asText(),
                    map(json.path("environment"), JsonNode::asText),
                    allowances(json.path("limits")),
                    allowances(json.path("overrides")),
                    json.path("results").valueStream().map(RunJson::entry).toList(),
                    json.path("studies").valueStream().map(RunJson::study).toList());
        } catch (GemmGuardException e) {
            throw new GemmGuardException(file + ": damaged: " + e.getMessage(), e);
        }
    }

    private static StudyTable study(JsonNode json) {
        List<List<String>> rows =
                json.path("rows").valueStream().map(RunJson::texts).toList();
        if (rows.isEmpty()) {
            throw new GemmGuardException("a study has no rows");
        }
        return new StudyTable(json.path("title").asText(), rows);
    }

    private static List<Run.Allowance> allowances(JsonNode list) {
        return list.valueStream()
                .map(json -> new Run.Allowance(
                        json.path("profile").asText(),
                        json.path("scope").asText(),
                        json.path("limits").asText(),
                        json.path("reason").asText()))
                .toList();
    }

    private static Entry entry(JsonNode json) {
        return new Entry(
                constant(json, "kind", Kind.values()),
                json.path("subject").asText(),
                new Provenance(
                        constant(json, "origin", Origin.values()),
                        json.path("details").asText()),
                json.path("mode").asText(),
                json.path("case").asText(),
                outcome(json),
                texts(json.path("findings")),
                texts(json.path("diagnosis")),
                texts(json.path("notes")),
                map(json.path("figures"), JsonNode::asDouble),
                map(json.path("facts"), JsonNode::asText),
                texts(json.path("map")),
                json.path("rerun").asText());
    }

    /** A run that was saved without the kind of its skips is taken as it was then: none of them held back its verdict. */
    private static Outcome outcome(JsonNode json) {
        return switch (constant(json, "status", Status.values())) {
            case PASSED -> Outcome.PASSED;
            case FAILED -> Outcome.FAILED;
            case SKIPPED ->
                json.path("facts").path("skip").asText().equals(Outcome.UNDECIDED.toString())
                        ? Outcome.UNDECIDED
                        : json.path("facts").path("skip").asText().equals(Outcome.MEASURED_ONLY.toString())
                                ? Outcome.MEASURED_ONLY
                                : Outcome.NOT_APPLICABLE;
        };
    }

    private static <T extends Enum<T>> T constant(JsonNode json, String key, T[] constants) {
        return Names.find(key, json.path(key).asText(), List.of(constants), Names::of);
    }

    private static List<String> texts(JsonNode list) {
        return list.valueStream().map(JsonNode::asText).toList();
    }

    private static <T> Map<String, T> map(JsonNode object, Function<JsonNode, T> value) {
        Map<String, T> map = new LinkedHashMap<>();
        object.propertyStream()
                .map(Map.Entry::getKey)
                .toList()
                .forEach(key -> map.put(key, value.apply(object.path(key))));
        return map;
    }
}
