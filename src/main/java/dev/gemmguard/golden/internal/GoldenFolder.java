package dev.gemmguard.golden.internal;

import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The files of a golden folder: one for each subject and environment. */
final class GoldenFolder {
    private static final String ENDING = ".golden";

    final Path path;
    private final Version1 old;
    private final Map<Path, Map.Entry<List<?>, GoldenFile>> cache = new ConcurrentHashMap<>();

    /** A subject in an environment. Names that differ in case alone share a file, as they must on some systems. */
    record Owner(String subject, Optional<String> label) {
        String heading() {
            return GoldenLine.escape(subject).replace("@", "%40")
                    + label.map(text -> "@" + GoldenLine.escape(text)).orElse("");
        }

        String fileName() {
            return Names.fileName(subject)
                    + label.map(text -> "@" + Names.fileName(text)).orElse("");
        }
    }

    /** The lines under one heading of one file. */
    record Section(Path path, String heading, Map<String, GoldenLine> lines) {}

    GoldenFolder(Path path) {
        this.path = path;
        old = new Version1(path);
    }

    Path pathOf(Owner owner) {
        return path.resolve(owner.fileName().toLowerCase(Locale.ROOT) + ENDING);
    }

    Map<String, GoldenLine> lines(Owner owner) {
        Map<String, GoldenLine> lines =
                new HashMap<>(read(old.path(owner.fileName()), old::read).section(""));
        lines.putAll(read(pathOf(owner), GoldenFile::read).section(owner.heading()));
        return lines;
    }

    /** Sets one line in the place of another. The first write for a subject moves all its lines of version 1 along. */
    void put(Owner owner, String replaced, String key, String value) {
        GoldenFile file = GoldenFile.read(pathOf(owner));
        GoldenFile moving = old.read(old.path(owner.fileName()));
        Map<String, GoldenLine> lines = new HashMap<>(moving.section(""));
        for (GoldenLine line : file.section(owner.heading()).values()) {
            GoldenLine earlier = lines.put(line.key(), line);
            if (earlier != null && !earlier.figures().equals(line.figures())) {
                throw earlier.damaged(file.path + ":" + line.place() + " has other figures for "
                        + Text.quote(line.key()) + "; delete the line that you do not want");
            }
        }
        lines.remove(replaced);
        lines.put(key, new GoldenLine(file.path, 0, key, value));
        file.sections.put(owner.heading(), lines);
        file.comments.addAll(moving.comments);
        file.write();
        old.remove(moving.path);
    }

    /** Runs a step that reads, changes and writes while no other thread or process does. */
    <T> T exclusively(Supplier<T> step) {
        return Disk.locked(scratch(), () -> {
            if (!Files.exists(scratch().resolve(".gitignore"))) {
                Disk.write(scratch().resolve(".gitignore"), "*\n");
            }
            old.removeUnusedReferences();
            cache.clear();
            return step.get();
        });
    }

    /** A folder that keeps itself out of version control. */
    Path scratch() {
        return path.resolve(".updating");
    }

    boolean isEmpty() {
        return files().findAny().isEmpty() && old.files().isEmpty();
    }

    private Stream<Path> files() {
        return Disk.list(path, ENDING).stream().filter(file -> cache.containsKey(file) || GoldenFile.isOne(file));
    }

    Stream<Section> sections() {
        return Stream.concat(
                files().flatMap(file -> read(file, GoldenFile::read).sections.entrySet().stream()
                        .map(section -> new Section(file, section.getKey(), section.getValue()))),
                old.files().stream()
                        .map(file -> new Section(
                                file,
                                String.valueOf(file.getFileName()).replaceFirst("\\.txt$", ""),
                                read(file, old::read).section(""))));
    }

    private GoldenFile read(Path file, Function<Path, GoldenFile> reader) {
        if (!Files.exists(file)) {
            return reader.apply(file);
        }
        try {
            BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
            List<?> stamp = List.of(attributes.lastModifiedTime(), attributes.size());
            return cache.compute(
                            file,
                            (unused, known) -> known != null && known.getKey().equals(stamp)
                                    ? known
                                    : Map.entry(stamp, reader.apply(file)))
                    .getValue();
        } catch (IOException e) {
            throw Disk.failure(file, e);
        }
    }
}
