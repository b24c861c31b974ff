package dev.gemmguard.golden.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Names;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads the folders of format version 1, {@code baselines/} by subject and {@code references/} by case, as lines of today's. */
record Version1(Path folder) {
    private static final Pattern OWN_COMMENT = Pattern.compile(
            "# (Recorded errors, arithmetic and speed of \\S*, by mode and case|EJML's float64 results for one case)\\.");

    Path path(String fileName) {
        return folder.resolve("baselines").resolve(fileName + ".txt");
    }

    List<Path> files() {
        return Disk.list(folder.resolve("baselines"), ".txt");
    }

    /** Each error's line gains its case's reference, and the file the comments that its users wrote. */
    GoldenFile read(Path path) {
        GoldenFile file = GoldenFile.read(path);
        Map<String, GoldenLine> lines = new LinkedHashMap<>();
        for (GoldenLine line : file.section("").values()) {
            String reference = line.field("inputs")
                    .map(inputs -> reference(line, inputs, file))
                    .orElse("");
            String key = GoldenLine.withSpaces(line.key());
            lines.put(key, new GoldenLine(path, line.place(), key, line.value() + reference));
        }
        file.sections.put("", lines);
        file.comments.removeIf(OWN_COMMENT.asMatchPredicate());
        return file;
    }

    private String reference(GoldenLine line, String inputs, GoldenFile into) {
        int space = line.key().indexOf(' ');
        String name = Pattern.compile("%(c2..|e.{5}|[0-7].)")
                .matcher(line.key().substring(space + 1))
                .replaceAll(found ->
                        Matcher.quoteReplacement(new String(HexFormat.of().parseHex(found.group(1)), UTF_8)));
        for (String precision : List.of(".float32.txt", ".float64.txt")) {
            GoldenFile stored = GoldenFile.read(folder.resolve("references").resolve(Names.fileName(name) + precision));
            GoldenLine checksum = stored.section("").get("inputs-sha256");
            if (checksum != null && checksum.value().startsWith(inputs)) {
                into.comments.addAll(stored.comments);
                return " reference="
                        + Snapshot.text(Snapshot.sums(stored.section("").values().stream()
                                .filter(value -> value.key().startsWith("C["))
                                .mapToDouble(value -> value.parse(value.value()))
                                .toArray()));
            }
        }
        return "";
    }

    /** Removes a file whose lines have moved. */
    void remove(Path moved) {
        Disk.delete(moved);
        removeUnusedReferences();
    }

    /** Once the last file has moved, nothing reads the references. It also finishes a migration that was killed. */
    void removeUnusedReferences() {
        if (!files().isEmpty()) {
            return;
        }
        List<Path> references = Stream.of(".float32.txt", ".float64.txt")
                .flatMap(ending -> Disk.list(folder.resolve("references"), ending).stream())
                .filter(GoldenFile::isOne)
                .toList();
        references.forEach(Disk::delete);
        Stream.of("baselines", "references")
                .map(folder::resolve)
                .filter(emptied -> Files.isDirectory(emptied, LinkOption.NOFOLLOW_LINKS)
                        && Disk.list(emptied, "").isEmpty())
                .forEach(Disk::delete);
    }
}
