package dev.gemmguard.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gemmguard.GemmGuardException;
import java.util.Collection;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.Locale;
import java.util.function.Function;
import java.util.zip.CRC32;
import org.apache.commons.text.CaseUtils;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Names that users type: suggestions for misspelt ones, and safe file names for any. */
public final class Names {
    private static final int LONGEST_FILE_NAME = 150;

    private Names() {}

    /** Says that {@code given} is no known {@code kind}, with the nearest valid name and then all of them. */
    public static String unknown(String kind, String given, Collection<String> valid) {
        String typed = given.substring(0, Math.min(given.length(), 100)).toLowerCase(Locale.ROOT);
        String nearest = valid.stream()
                .min(Comparator.comparingInt(name ->
                        typed.length() > 2 && name.toLowerCase(Locale.ROOT).startsWith(typed)
                                ? Math.min(1, name.length() - typed.length())
                                : LevenshteinDistance.getDefaultInstance().apply(typed, name)))
                .map(name -> "; did you mean '" + name + "'? Valid: " + String.join(", ", valid))
                .orElse("; there are none");
        return "unknown " + kind + " " + Text.quote(given) + nearest;
    }

    /** Looks a name up, ignoring case and surrounding space. */
    public static <T> T find(String kind, String given, Collection<T> candidates, Function<T, String> name) {
        return candidates.stream()
                .filter(candidate -> name.apply(candidate).equalsIgnoreCase(given.strip()))
                .findFirst()
                .orElseThrow(() -> new GemmGuardException(
                        unknown(kind, given, candidates.stream().map(name).toList())));
    }

    /** The name of a constant as users type it: {@code WIDE_RANGE} is {@code wide-range}. */
    public static String of(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** The text itself where every file system takes it, and otherwise its safe part with a hash of the whole. */
    public static String fileName(String text) {
        String safe = text.replaceAll("[^A-Za-z0-9._-]|^[.-]|^(?=(?i:con|prn|aux|nul|com\\d|lpt\\d)(\\.|$))", "_");
        if (safe.equals(text) && !text.isEmpty() && text.length() <= LONGEST_FILE_NAME) {
            return text;
        }
        CRC32 hash = new CRC32();
        hash.update(text.getBytes(UTF_8));
        return safe.substring(0, Math.min(safe.length(), LONGEST_FILE_NAME)) + "-"
                + HexFormat.of().toHexDigits((int) hash.getValue());
    }

    /** {@code MAX_ULPS} is {@code maxUlps}. */
    public static String camelCase(Enum<?> constant) {
        return CaseUtils.toCamelCase(constant.name(), false, '_');
    }
}
