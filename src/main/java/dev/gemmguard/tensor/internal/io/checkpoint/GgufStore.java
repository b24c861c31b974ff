package dev.gemmguard.tensor.internal.io.checkpoint;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** A model in one GGUF file, or split over several. Any one of them stands for all. */
public final class GgufStore implements ModelStore {
    private static final Pattern NUMBERED = Pattern.compile("(?s)(.*-)\\d{5}(-of-\\d{5}\\.gguf)");

    /** Only the first part has the settings. */
    private final GgufHeader first;

    private final Map<String, GgufHeader> places = new LinkedHashMap<>();

    public GgufStore(Path file) {
        GgufHeader named = header(file);
        int count = named.metadata.path("split.count").asInt(1);
        List<GgufHeader> headers = count <= 1
                ? List.of(named)
                : IntStream.rangeClosed(1, count)
                        .mapToObj(number -> header(part(file, number, count)))
                        .toList();
        first = headers.get(0);
        headers.forEach(header -> header.entries.keySet().forEach(name -> places.put(name, header)));
    }

    /** The first bytes decide, as for any tensor's file. */
    public static boolean recognises(Path file) {
        return Files.isRegularFile(file)
                && MatrixFile.guarded(file, () -> {
                    try (InputStream in = Files.newInputStream(file)) {
                        return file.toString().toLowerCase(Locale.ROOT).endsWith(".gguf")
                                || new String(in.readNBytes(4), StandardCharsets.ISO_8859_1).equals(Gguf.MAGIC);
                    }
                });
    }

    private static GgufHeader header(Path file) {
        return MatrixFile.guarded(file, () -> GgufHeader.read(file));
    }

    private static Path part(Path file, int number, int count) {
        Matcher name = NUMBERED.matcher(String.valueOf(file.getFileName()));
        if (!name.matches()) {
            throw new GemmGuardException(file + ": it is one of " + count
                    + " parts, which are found by names such as NAME-00001-of-00003.gguf");
        }
        return file.resolveSibling(String.format(Locale.ROOT, "%s%05d%s", name.group(1), number, name.group(2)));
    }

    @Override
    public Path settingsFile() {
        return first.file;
    }

    @Override
    public JsonNode settings() {
        return first.metadata;
    }

    @Override
    public List<String> names() {
        return List.copyOf(places.keySet());
    }

    @Override
    public List<String> namesBehind(String name) {
        return places.containsKey(name) ? List.of(name) : List.of();
    }

    @Override
    public StoredRows rows(String name) {
        return new Gguf(Objects.requireNonNull(places.get(name))).rows(name);
    }
}
