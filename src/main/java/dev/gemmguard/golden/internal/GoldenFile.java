package dev.gemmguard.golden.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Text;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** One golden file: a version line, comments, {@code key = value} lines, and an end mark that shows truncation. */
final class GoldenFile {
    private static final Pattern NUMBER = Pattern.compile("[+-]?(\\d+(\\.\\d+)?([eE][+-]?\\d+)?|Infinity|NaN)");
    private static final String HEADER = "gemmguard-golden ";
    private static final int VERSION = 1;
    private static final String END = "end";

    final Path path;
    final Map<String, String> entries = new LinkedHashMap<>();
    private final List<String> comments = new ArrayList<>();
    private final Map<String, Integer> lines = new HashMap<>();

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

    private void parse(List<String> text) {
        boolean started = false;
        boolean ended = false;
        for (int number = 1; number <= text.size(); number++) {
            String line = text.get(number - 1);
            if (line.isEmpty()) {
                continue;
            }
            int equals = line.indexOf(" = ");
            if (line.matches("(<{7}|={7}|>{7}).*")) {
                throw damaged(number, "it holds an unresolved merge conflict");
            } else if (line.startsWith("#")) {
                comments.add(line);
            } else if (!started) {
                checkVersion(line, number);
                started = true;
            } else if (!ended && line.equals(END)) {
                ended = true;
            } else if (ended || equals < 1) {
                throw damaged(number, "unexpected " + Text.quote(line));
            } else if (lines.put(line.substring(0, equals), number) != null) {
                throw damaged(number, Text.quote(line.substring(0, equals)) + " is there twice");
            } else {
                entries.put(line.substring(0, equals), line.substring(equals + 3));
            }
        }
        if (!ended) {
            throw damaged(Math.max(1, text.size()), "it is cut short: the last line must be '" + END + "'");
        }
    }

    private void checkVersion(String line, int number) {
        if (!line.matches(HEADER + "[1-9]\\d{0,8}")) {
            throw damaged(number, "it must start with '" + HEADER + VERSION + "'");
        }
        if (Integer.parseInt(line.substring(HEADER.length())) > VERSION) {
            throw new GemmGuardException(path + ":" + number + ": format version " + line.substring(HEADER.length())
                    + " is newer than this GemmGuard reads (" + VERSION + "); upgrade GemmGuard");
        }
    }

    /** The number after {@code name=} in an entry, or the whole entry if the name is empty. */
    double number(String key, String name) {
        String value = name.isEmpty() ? entries.getOrDefault(key, "") : field(key, name);
        if (!NUMBER.matcher(value).matches()) {
            throw damaged(key, Text.quote(value) + " is not a number");
        }
        return Double.parseDouble(value);
    }

    String field(String key, String name) {
        return Arrays.stream(entries.getOrDefault(key, "").split("\\s+", -1))
                .filter(field -> field.startsWith(name + "="))
                .map(field -> field.substring(name.length() + 1))
                .findFirst()
                .orElseThrow(() -> damaged(key, Text.quote(key) + " has no '" + name + "='"));
    }

    GemmGuardException damaged(String key, String cause) {
        return damaged(lines.getOrDefault(key, 1), cause);
    }

    private GemmGuardException damaged(int line, String cause) {
        return new GemmGuardException(path + ":" + line + ": damaged golden file: " + cause
                + ". Mend it or restore it from version control; it is never overwritten");
    }

    void write(Map<String, String> newEntries, String comment) {
        List<String> text = new ArrayList<>(List.of(HEADER + VERSION));
        text.addAll(comments.isEmpty() ? List.of("# " + comment) : comments);
        newEntries.forEach((key, value) -> text.add(key + " = " + value));
        text.add(END);
        Disk.write(path, String.join("\n", text) + "\n");
    }

    /** A user's name as one word of a key. */
    static String word(String name) {
        return Pattern.compile("[\\s\\p{Cntrl}\\p{Z}%\\u0085]")
                .matcher(name)
                .replaceAll(
                        found -> "%" + HexFormat.of().formatHex(found.group().getBytes(UTF_8)));
    }
}
