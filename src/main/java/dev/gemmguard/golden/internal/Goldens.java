package dev.gemmguard.golden.internal;

import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Names;
import dev.gemmguard.precision.internal.Recipe;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A golden folder: {@code references/} by case, and {@code baselines/} by subject and environment. */
public final class Goldens {
    private final Path folder;
    private final Optional<String> environment;
    private final boolean updating;
    private final Map<Path, Map.Entry<List<?>, GoldenFile>> cache = new ConcurrentHashMap<>();

    public Goldens(Path folder, Optional<String> environment, boolean updating) {
        this.folder = folder;
        this.environment = environment;
        this.updating = updating;
    }

    /** Compares a case's inputs and EJML's results with the stored ones, or stores them when updating. */
    public Drift check(Snapshot snapshot) {
        Path path = folder.resolve("references").resolve(snapshot.fileName());
        return guarded(() -> {
            GoldenFile file = read(path);
            Optional<String> difference =
                    Files.exists(path) ? snapshot.differenceFrom(file) : Optional.of("there is no golden " + path);
            if (difference.isEmpty() || !updating) {
                return difference.map(Drift::failure).orElse(Drift.none());
            }
            file.write(snapshot.entries(), "EJML's float64 results for one case.");
            return Drift.written(
                    (file.entries.isEmpty() ? "new reference " + path : "replaced, because " + difference.get()),
                    Double.NaN);
        });
    }

    /** Compares with the stored baseline, or stores this one when updating. Without one for the label, the unlabelled one serves. */
    public Drift check(String subject, Baseline baseline) {
        return guarded(() -> {
            GoldenFile own = read(baselines(subject, environment));
            GoldenFile found = own.entries.containsKey(baseline.key) ? own : read(baselines(subject, Optional.empty()));
            String recorded = found.entries.get(baseline.key);
            Drift drift = recorded == null
                    ? Drift.failure("there is no golden for '" + baseline.key + "' in " + own.path)
                    : baseline.compare(found);
            if (!updating || baseline.line.equals(recorded)) {
                return drift;
            }
            Map<String, String> entries = new TreeMap<>(own.entries);
            entries.put(baseline.key, baseline.line);
            own.write(
                    entries,
                    "Recorded errors, arithmetic and speed of " + GoldenFile.word(subject) + ", by mode and case.");
            return Drift.written(
                    recorded == null ? "new: " + baseline.line : "was " + recorded + ", now " + baseline.line,
                    drift.ratio());
        });
    }

    /**
     * Stored entries that a run did not use, given the {subject, mode, case} triples that it did. They are listed and never
     * deleted, because a run may have been a partial one.
     */
    public List<String> unused(Collection<List<String>> used) {
        Map<Path, Set<String>> keys = new HashMap<>();
        Set<String> references = new HashSet<>();
        for (List<String> use : used) {
            Stream.of(environment, Optional.<String>empty())
                    .forEach(label -> keys.computeIfAbsent(baselines(use.get(0), label), path -> new HashSet<>())
                            .add(Baseline.key(use.get(1), use.get(2))));
            references.add(
                    new Snapshot(use.get(2), Recipe.parse(use.get(1)).isWide() ? "float64" : "float32", "", Map.of(), 0)
                            .fileName());
        }
        List<String> unused = new ArrayList<>();
        for (Path path : Disk.list(folder.resolve("baselines"), ".txt")) {
            Set<String> inUse = keys.get(path);
            if (inUse != null) {
                read(path).entries.keySet().stream()
                        .filter(key -> !inUse.contains(key))
                        .forEach(key -> unused.add(path + ": " + key));
            } else if (!String.valueOf(path.getFileName()).contains("@")) {
                unused.add(path.toString());
            }
        }
        Disk.list(folder.resolve("references"), ".txt").stream()
                .filter(path -> !references.contains(String.valueOf(path.getFileName())))
                .forEach(path -> unused.add(path.toString()));
        return unused;
    }

    private Path baselines(String subject, Optional<String> label) {
        return folder.resolve("baselines")
                .resolve(Names.fileName(subject)
                        + label.map(text -> "@" + Names.fileName(text)).orElse("") + ".txt");
    }

    /** An update reads, changes and writes under a lock, so that parallel tests and forks lose nothing. */
    private Drift guarded(Supplier<Drift> step) {
        return !updating
                ? step.get()
                : Disk.locked(folder, () -> {
                    if (!Files.exists(folder.resolve(".gitignore"))) {
                        Disk.write(folder.resolve(".gitignore"), ".lock\n");
                    }
                    cache.clear();
                    return step.get();
                });
    }

    private GoldenFile read(Path path) {
        if (!Files.exists(path)) {
            return GoldenFile.read(path);
        }
        try {
            BasicFileAttributes attributes = Files.readAttributes(path, BasicFileAttributes.class);
            List<?> stamp = List.of(attributes.lastModifiedTime(), attributes.size());
            return cache.compute(
                            path,
                            (unused, known) -> known != null && known.getKey().equals(stamp)
                                    ? known
                                    : Map.entry(stamp, GoldenFile.read(path)))
                    .getValue();
        } catch (IOException e) {
            throw Disk.failure(path, e);
        }
    }

    /** The environments in which a subject has been recorded. */
    public List<String> labels(String subject) {
        String start = Names.fileName(subject) + "@";
        return Disk.list(folder.resolve("baselines"), ".txt").stream()
                .map(path -> String.valueOf(path.getFileName()))
                .filter(name -> name.startsWith(start))
                .map(name -> name.substring(start.length(), name.length() - ".txt".length()))
                .toList();
    }

    public boolean hasAny() {
        return !Disk.list(folder.resolve("baselines"), ".txt").isEmpty();
    }
}
