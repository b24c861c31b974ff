package dev.gemmguard.tensor.internal.io.checkpoint;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Json;
import dev.gemmguard.internal.Names;
import dev.gemmguard.tensor.internal.Size;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What the tensors of a checkpoint cannot say: from words after the layer's name, or else from the configuration beside the file. */
record LayoutHints(Optional<Size> block, Optional<Integer> zerosStoredLess, boolean swizzled) {
    private static final List<String> WORDS = List.of("gptq-v1", "gptq-v2", "swizzled");

    static LayoutHints of(Path file, List<String> words) {
        JsonNode config = Stream.of("quantize_config.json", "config.json")
                .map(file::resolveSibling)
                .filter(Files::isRegularFile)
                .map(each -> Json.parse(Disk.read(each), each.toString()))
                .map(root -> root.has("bits") ? root : root.path("quantization_config"))
                .filter(JsonNode::isObject)
                .findFirst()
                .orElseGet(Json.mapper()::createObjectNode);
        List<String> named = words.stream()
                .filter(word -> Size.parse(word).isEmpty())
                .map(word -> Names.find("layout", word, WORDS, each -> each))
                .toList();
        JsonNode block = config.path("weight_block_size");
        Optional<String> format = named.stream()
                .filter(word -> word.startsWith("gptq"))
                .findFirst()
                .or(() -> Optional.of(config.path("checkpoint_format")
                                .asText(config.path("format").asText("gptq")))
                        .filter(unused -> config.has("bits")
                                && config.path("quant_method").asText("gptq").equals("gptq")));
        return new LayoutHints(
                words.stream()
                        .flatMap(word -> Size.parse(word).stream())
                        .findFirst()
                        .or(() -> Size.parse(
                                block.path(0).asInt() + "x" + block.path(1).asInt())),
                format.filter(name -> name.matches("gptq([-_]v[12])?")).map(name -> name.endsWith("2") ? 0 : 1),
                named.contains("swizzled"));
    }
}
