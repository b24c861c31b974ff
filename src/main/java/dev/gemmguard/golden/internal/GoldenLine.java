package dev.gemmguard.golden.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Pattern;

/** One {@code key = value} line of a golden file, whose value may be {@code name=value} fields. */
record GoldenLine(Path path, int place, String key, String value) {
    private static final Pattern NUMBER = Pattern.compile("[+-]?(\\d+(\\.\\d+)?([eE][+-]?\\d+)?|Infinity|NaN)");

    Optional<String> field(String name) {
        return Arrays.stream(value.split("\\s+", -1))
                .filter(field -> field.startsWith(name + "="))
                .map(field -> field.substring(name.length() + 1))
                .findFirst();
    }

    /** The value as far as every version has it. */
    String figures() {
        return value.replaceFirst(" (scales|reference)=.*", "");
    }

    String required(String name) {
        return field(name).orElseThrow(() -> damaged(Text.quote(key) + " has no '" + name + "='"));
    }

    double number(String name) {
        return parse(required(name));
    }

    double parse(String number) {
        if (!NUMBER.matcher(number).matches()) {
            throw damaged(Text.quote(number) + " is not a number");
        }
        return Double.parseDouble(number);
    }

    GemmGuardException damaged(String cause) {
        return new GemmGuardException(path + ":" + place + ": damaged golden file: " + cause
                + ". Mend it or restore it from version control; it is never overwritten");
    }

    /** A user's name on one line, with nothing in it that could be taken for the file's own marks. */
    static String escape(String name) {
        return withSpaces(Pattern.compile("[\\s\\p{Cntrl}\\p{Z}%\\u0085]")
                .matcher(name)
                .replaceAll(
                        found -> "%" + HexFormat.of().formatHex(found.group().getBytes(UTF_8))));
    }

    /** Single spaces between words are safe, and easier to read. */
    static String withSpaces(String escaped) {
        return escaped.replaceAll("(?<=^| )=", "%3d").replaceAll("(?<!^| |%20)%20(?!$|%20|=)", " ");
    }
}
