package dev.gemmguard.golden.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Text;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** One golden file: a version, comments, lines under {@code [headings]}, and an end mark that shows truncation. */
final class GoldenFile {
    private static final String HEADER = "gemmguard-golden ";
    private static final int VERSION = 2;
    private static final String END = "end";

    final Path path;
    final Set<String> comments = new LinkedHashSet<>();

    /** Version 1 has no headings: all its lines are under the empty one. */
    final Map<String, Map<String, GoldenLine>> sections = new TreeMap<>();

    private GoldenFile(Path path) {
        this.path = path;
    }

    /** An absent file reads as an empty one. */
    static GoldenFile read(Path path) {
        GoldenFile file = new GoldenFile(path);
        if (Files.exists(path)) {
            file.parse(Disk.read(path).lines().map(String::strip).toList());
        }
        return file;
    }

    /** Other tools name their snapshots as goldens are named. */
    static boolean isOne(Path path) {
        try (BufferedReader reader = Disk.reader(path)) {
            return reader.lines().anyMatch(line -> line.strip().startsWith(HEADER));
        } catch (IOException | UncheckedIOException notText) {
            return false;
        }
    }

    Map<String, GoldenLine> section(String heading) {
        return sections.getOrDefault(heading, Map.of());
    }

    private void parse(List<String> text) {
        int version = 0;
        String heading = "";
        boolean ended = false;
        for (int place = 1; place <= text.size(); place++) {
            String line = text.get(place - 1);
            int equals = line.indexOf(" = ");
            if (line.isEmpty()) {
                continue;
            }
            if (line.matches("(<{7}|={7}|>{7}).*")) {
                throw damaged(place, "it holds an unresolved merge conflict");
            } else if (line.startsWith("#")) {
                comments.add(line);
            } else if (version == 0) {
                version = version(line, place);
            } else if (!ended && line.equals(END)) {
                ended = true;
            } else if (!ended && version > 1 && line.matches("\\[.+]")) {
                heading = line.substring(1, line.length() - 1);
            } else if (ended || equals < 1 || (version > 1 && heading.isEmpty())) {
                throw damaged(place, "unexpected " + Text.quote(line));
            } else {
                GoldenLine entry = new GoldenLine(
                        path,
                        place,
                        line.substring(0, equals),
                        line.substring(equals + 3).strip());
                if (sections.computeIfAbsent(heading, unused -> new LinkedHashMap<>())
                                .put(entry.key(), entry)
                        != null) {
                    throw damaged(place, Text.quote(entry.key()) + " is there twice");
                }
            }
        }
        if (!ended) {
            throw damaged(Math.max(1, text.size()), "it is cut short: the last line must be '" + END + "'");
        }
    }

    private int version(String line, int place) {
        if (!line.matches(HEADER + "[1-9]\\d{0,8}")) {
            throw damaged(place, "it must start with '" + HEADER + VERSION + "'");
        }
        int version = Integer.parseInt(line.substring(HEADER.length()));
        if (version > VERSION) {
            throw new GemmGuardException(path + ":" + place + ": format version " + version
                    + " is newer than this GemmGuard reads (" + VERSION + "); upgrade GemmGuard");
        }
        return version;
    }

    GemmGuardException damaged(int place, String cause) {
        return new GoldenLine(path, place, "", "").damaged(cause);
    }

    void write() {
        List<String> text = new ArrayList<>(List.of(HEADER + VERSION));
        text.addAll(comments);
        sections.forEach((heading, lines) -> {
            text.add("[" + heading + "]");
            new TreeMap<>(lines).forEach((key, line) -> text.add(key + " = " + line.value()));
        });
        text.add(END);
        Disk.write(path, String.join("\n", text) + "\n");
    }
}
