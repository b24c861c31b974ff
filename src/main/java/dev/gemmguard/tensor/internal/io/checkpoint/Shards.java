package dev.gemmguard.tensor.internal.io.checkpoint;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Json;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The tensors of a model in one safetensors file or in several, each of which is opened when first needed. */
public final class Shards {
    private static final String INDEX = ".safetensors.index.json";
    private static final Pattern NUMBERED = Pattern.compile("(?s)(.*-)\\d{5}-of-(\\d{5})\\.safetensors");

    /** The file that was named. */
    final Path file;

    private final Map<String, Path> places = new LinkedHashMap<>();
    private final Map<Path, Safetensors> opened = new ConcurrentHashMap<>();
    private Optional<Path> absent = Optional.empty();

    private Shards(Path file) {
        this.file = file;
    }

    public static boolean isIndex(Path file) {
        return file.toString().toLowerCase(Locale.ROOT).endsWith(INDEX);
    }

    /** An index, or a shard with those that the index beside it or their numbers add. */
    public static Shards of(Path file) {
        Shards shards = new Shards(file);
        if (isIndex(file)) {
            shards.places.putAll(listed(file));
            return shards;
        }
        shards.add(file);
        Disk.list(Objects.requireNonNull(file.toAbsolutePath().getParent()), INDEX).stream()
                .map(index -> listed(file.resolveSibling(String.valueOf(index.getFileName()))))
                .filter(listed -> listed.containsValue(file))
                .findFirst()
                .ifPresentOrElse(listed -> listed.forEach(shards.places::putIfAbsent), shards::addNumbered);
        return shards;
    }

    private static Map<String, Path> listed(Path index) {
        JsonNode map = Json.parse(Disk.read(index), index.toString()).path("weight_map");
        if (!map.isObject()) {
            throw new GemmGuardException(index + ": not an index of shards: it has no 'weight_map'");
        }
        Map<String, Path> places = new LinkedHashMap<>();
        map.forEachEntry((name, shard) -> {
            if (!shard.asText().matches("[^/\\\\:\\x00]+\\.safetensors")) {
                throw new GemmGuardException(index + ": " + Text.quote(name) + " is placed in "
                        + Text.quote(shard.asText()) + ", which is no safetensors file beside the index");
            }
            places.put(name, index.resolveSibling(shard.asText()));
        });
        return places;
    }

    private void addNumbered() {
        Matcher name = NUMBERED.matcher(String.valueOf(file.getFileName()));
        for (int number = 1; name.matches() && number <= Integer.parseInt(name.group(2)); number++) {
            Path shard = file.resolveSibling(
                    String.format(Locale.ROOT, "%s%05d-of-%s.safetensors", name.group(1), number, name.group(2)));
            if (Files.exists(shard)) {
                add(shard);
            } else {
                absent = Optional.of(shard);
            }
        }
    }

    private void add(Path shard) {
        header(shard).names().forEach(name -> places.putIfAbsent(name, shard));
    }

    private Safetensors header(Path shard) {
        return opened.computeIfAbsent(shard, unused -> MatrixFile.guarded(shard, () -> Safetensors.index(shard)));
    }

    /** A shard that is not here, and whose tensors no index lists. */
    Optional<Path> absent() {
        return absent;
    }

    public List<Path> files() {
        return places.values().stream().distinct().toList();
    }

    List<String> names() {
        return List.copyOf(places.keySet());
    }

    boolean has(String name) {
        return places.containsKey(name);
    }

    Safetensors holding(String name) {
        Path shard = Objects.requireNonNull(places.get(name));
        if (!Files.exists(shard) || !header(shard).has(name)) {
            throw new GemmGuardException(file + ": the index places " + name + " in " + shard
                    + (Files.exists(shard) ? ", which does not hold it" : ", which is not here"));
        }
        return header(shard);
    }
}
