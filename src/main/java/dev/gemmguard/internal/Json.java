package dev.gemmguard.internal;

import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.core.util.DefaultIndenter;
import com.fasterxml.jackson.core.util.DefaultPrettyPrinter;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.google.common.base.Suppliers;
import dev.gemmguard.GemmGuardException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;

/** JSON in and out, and the header that every stored JSON format carries. */
public final class Json {
    /** Made on first use, because it takes a short command a tenth of its time. */
    private static final Supplier<ObjectMapper> MAPPER = Suppliers.memoize(() -> JsonMapper.builder()
            .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
            // Python writes Infinity into models' configurations.
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .build());

    private Json() {}

    public static ObjectMapper mapper() {
        return MAPPER.get();
    }

    public static String write(Object value) {
        try {
            return mapper().writer(new DefaultPrettyPrinter().withObjectIndenter(new DefaultIndenter("  ", "\n")))
                            .writeValueAsString(value)
                    + "\n";
        } catch (JsonProcessingException e) {
            throw new IllegalStateException(e);
        }
    }

    /** An object that starts with its format's name and version. */
    public static Map<String, Object> document(String format, int version) {
        Map<String, Object> document = new LinkedHashMap<>();
        document.put("format", format);
        document.put("version", version);
        return document;
    }

    public static JsonNode parse(String text, String source) {
        try {
            return mapper().readTree(text);
        } catch (JsonProcessingException e) {
            JsonLocation at = e.getLocation();
            throw new GemmGuardException(
                    source + (at == null ? "" : ":" + at.getLineNr()) + ": not valid JSON: " + e.getOriginalMessage(),
                    e);
        }
    }

    public static JsonNode read(Path file, String format, int newestVersion) {
        JsonNode root = parse(Disk.read(file), file.toString());
        int version = root.path("version").asInt();
        if (!root.path("format").asText().equals(format) || version < 1) {
            throw new GemmGuardException(file + ": not a " + format + " file");
        }
        if (version > newestVersion) {
            throw new GemmGuardException(file + ": format version " + version + " is newer than this GemmGuard reads ("
                    + newestVersion + "); upgrade GemmGuard");
        }
        return root;
    }
}
