package dev.gemmguard.report.internal;

import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Json;
import dev.gemmguard.internal.Names;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The folder that a run's reports go to. Each JVM of a run saves a part, and rebuilds the reports from all parts so far. */
public record ReportFolder(Path folder) {
    public static final String JSON = "run.json";
    public static final String HTML = "report.html";
    public static final String MARKDOWN = "error-budget.md";
    private static final String THIS_JVM = UUID.randomUUID().toString();

    /** Removes what other runs left, so that a run that dies cannot be taken for the one before it. */
    public void begin(String runId) {
        Disk.locked(parts(), () -> {
            Map<Boolean, List<Path>> own = savedParts()
                    .collect(Collectors.partitioningBy(
                            part -> String.valueOf(part.getFileName()).startsWith(prefix(runId))));
            own.getOrDefault(false, List.of()).forEach(Disk::delete);
            if (own.getOrDefault(true, List.of()).isEmpty()) {
                Stream.of(JSON, HTML, MARKDOWN).map(folder::resolve).forEach(Disk::delete);
            }
            return true;
        });
    }

    /** Saves this JVM's part, and returns the whole run so far. */
    public Run publish(String runId, Run part) {
        begin(runId);
        return Disk.locked(parts(), () -> {
            Path own = parts().resolve(prefix(runId) + THIS_JVM + ".json");
            Disk.write(own, Json.write(RunJson.of(part)));
            Run whole = Run.merged(savedParts()
                    .map(file -> file.equals(own) ? part : RunJson.read(file))
                    .toList());
            write(whole, List.of());
            return whole;
        });
    }

    /** Two or more {@code sides} are also shown next to each other. */
    public void write(Run run, List<Run> sides) {
        Disk.write(folder.resolve(JSON), Json.write(RunJson.of(run)));
        Disk.write(folder.resolve(MARKDOWN), MarkdownReport.of(run));
        Disk.write(folder.resolve(HTML), HtmlReport.of(run, sides));
    }

    /** Only files named as parts are, because the folder may be the user's. */
    private Stream<Path> savedParts() {
        return Disk.list(parts(), ".json").stream()
                .filter(file -> file.toString().matches("(?s).*@[0-9a-f-]{36}\\.json"));
    }

    private Path parts() {
        return folder.resolve("parts");
    }

    private static String prefix(String runId) {
        return Names.fileName(runId) + "@";
    }
}
