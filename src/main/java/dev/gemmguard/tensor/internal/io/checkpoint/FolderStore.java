package dev.gemmguard.tensor.internal.io.checkpoint;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Json;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A model as transformers saves it: {@code config.json}, and safetensors that may be sharded or quantised. */
public final class FolderStore implements ModelStore {
    private static final String WEIGHT = ".weight";

    private final Path config;
    private final JsonNode settings;
    private final Shards shards;
    private final NavigableSet<String> names;

    public FolderStore(Path folder) {
        config = folder.resolve("config.json");
        if (!Files.isRegularFile(config)) {
            throw new GemmGuardException(
                    folder + ": a model's folder must have a config.json. For a GGUF or ONNX model, name its file");
        }
        settings = Json.parse(Disk.read(config), config.toString());
        shards = Shards.of(Stream.of("model.safetensors", "model.safetensors.index.json")
                .map(folder::resolve)
                .filter(Files::exists)
                .findFirst()
                .orElseThrow(() -> new GemmGuardException(
                        folder + ": it has neither model.safetensors nor model.safetensors.index.json")));
        names = new TreeSet<>(shards.names());
    }

    @Override
    public Path settingsFile() {
        return config;
    }

    @Override
    public JsonNode settings() {
        return settings;
    }

    @Override
    public List<String> names() {
        return List.copyOf(names);
    }

    @Override
    public List<String> namesBehind(String name) {
        if (!name.endsWith(WEIGHT)) {
            return names.contains(name) ? List.of(name) : List.of();
        }
        String prefix = layerOf(name) + ".";
        return names.tailSet(prefix).stream()
                .takeWhile(each -> each.startsWith(prefix))
                .filter(each -> !each.equals(prefix + "bias"))
                .toList();
    }

    private static String layerOf(String weight) {
        return weight.substring(0, weight.length() - WEIGHT.length());
    }

    @Override
    public StoredRows rows(String name) {
        if (namesBehind(name).equals(List.of(name))
                && shards.holding(name).dtype(name).matches("B?F(16|32|64)")) {
            return shards.holding(name).rows(name);
        }
        MatrixFile quantised = Checkpoint.open(shards, name.endsWith(WEIGHT) ? layerOf(name) : name);
        return new StoredRows(
                quantised.label(),
                quantised.size(),
                "quantised",
                true,
                (from, count) -> quantised
                        .load()
                        .values()
                        .selectRows(IntStream.range(from, from + count).toArray()));
    }
}
