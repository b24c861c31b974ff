package dev.gemmguard.report.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Json;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Shutdown;
import dev.gemmguard.result.internal.Ledger;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The folder that a run's reports go to. Each test plan of a run saves a part, and rebuilds the reports from all parts so far. */
public final class ReportFolder {
    public static final String JSON = "run.json";
    public static final String HTML = "report.html";
    public static final String MARKDOWN = "error-budget.md";

    private final Path folder;
    private final UUID ownPart = UUID.randomUUID();

    /** The tests that a part ran, and for each of its entries the test that made it. */
    private record Part(Run run, long saved, Set<String> ran, List<String> madeBy) {}

    public ReportFolder(Path folder) {
        this.folder = folder;
    }

    public Path folder() {
        return folder;
    }

    public List<Path> files() {
        return Stream.of(JSON, HTML, MARKDOWN).map(folder::resolve).toList();
    }

    /** Until the answer is closed, a JVM that is stopped publishes its results so far, as a run that did not finish. */
    public Shutdown keepOnInterrupt(String runId, Settings settings, Ledger ledger) {
        return Shutdown.before(() -> {
            ledger.addError("the run", new GemmGuardException("it was interrupted"));
            publish(runId, Run.of(settings, ledger));
        });
    }

    /** Removes what other runs left, and saves a part that fails the run until {@link #publish} replaces it. */
    public void begin(String runId) {
        Ledger unfinished = new Ledger();
        unfinished.addError(
                "the test run",
                new GemmGuardException("a JVM started, and is still running or died before it reported"));
        Disk.locked(parts(), () -> {
            savedParts()
                    .filter(part -> !String.valueOf(part.getFileName()).startsWith(prefix(runId)))
                    .forEach(Disk::delete);
            files().forEach(Disk::delete);
            save(
                    runId,
                    new Run("", Map.of(), List.of(), List.of(), unfinished.entries(), List.of()),
                    Set.of(),
                    List.of());
            return true;
        });
    }

    public Run publish(String runId, Run part) {
        return publish(runId, part, Set.of(), List.of());
    }

    /** Saves this part, and returns the whole run so far. A test that ran again counts with its latest results alone. */
    public Run publish(String runId, Run part, Set<String> ran, List<String> madeBy) {
        return Disk.locked(parts(), () -> {
            Path own = save(runId, part, ran, madeBy);
            List<Part> all = Stream.concat(
                            savedParts()
                                    .filter(file -> !file.equals(own)
                                            && String.valueOf(file.getFileName())
                                                    .startsWith(prefix(runId)))
                                    .map(ReportFolder::read)
                                    .sorted(Comparator.comparingLong(Part::saved)),
                            Stream.of(new Part(part, 0, ran, madeBy)))
                    .toList();
            Run whole = Run.merged(IntStream.range(0, all.size())
                    .mapToObj(index -> current(all.get(index), all.subList(index + 1, all.size())))
                    .toList());
            write(whole, List.of());
            return whole;
        });
    }

    /** Saves a part for another process to publish. */
    public void contribute(String runId, Run part) {
        Disk.locked(parts(), () -> save(runId, part, Set.of(), List.of()));
    }

    private Path save(String runId, Run part, Set<String> ran, List<String> madeBy) {
        Path own = parts().resolve(prefix(runId) + ownPart + ".json");
        Map<String, Object> json = RunJson.of(part);
        json.putAll(Map.of("saved", System.currentTimeMillis(), "ran", ran, "madeBy", madeBy));
        Disk.write(own, Json.write(json));
        return own;
    }

    private static Part read(Path file) {
        JsonNode json = Json.parse(Disk.read(file), file.toString());
        return new Part(
                RunJson.read(file, json),
                json.path("saved").asLong(),
                json.path("ran").valueStream().map(JsonNode::asText).collect(Collectors.toSet()),
                json.path("madeBy").valueStream().map(JsonNode::asText).toList());
    }

    private static Run current(Part part, List<Part> later) {
        Run run = part.run();
        return run.withEntries(IntStream.range(0, run.entries().size())
                .filter(index -> index >= part.madeBy().size()
                        || later.stream()
                                .noneMatch(other ->
                                        other.ran().contains(part.madeBy().get(index))))
                .mapToObj(run.entries()::get)
                .toList());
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
