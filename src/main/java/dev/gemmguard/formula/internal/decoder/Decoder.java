package dev.gemmguard.formula.internal.decoder;

import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.tensor.internal.io.checkpoint.FolderStore;
import dev.gemmguard.tensor.internal.io.checkpoint.GgufStore;
import dev.gemmguard.tensor.internal.io.checkpoint.ModelStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A language model's checkpoint, whose settings and tensors have all been understood. */
public final class Decoder {
    public static final String LOGITS = "logits";
    static final String EMBEDDINGS = "embeddings";
    static final String NORM = "norm";
    static final String AFTER_ATTENTION = ".attention";

    final Architecture architecture;
    final Weights weights;

    private final Path path;

    private Decoder(Path path, ModelStore store) {
        this.path = path;

        ModelTensors tensors = new ModelTensors(store);
        Optional<ConfigReader> config = store instanceof FolderStore
                ? Optional.of(new ConfigReader(store.settingsFile(), store.settings()))
                : Optional.empty();
        architecture = config.map(read -> read.architecture)
                .orElseGet(() -> new GgufReader(store.settingsFile(), store.settings(), tensors).architecture);
        weights = new WeightFinder(tensors, architecture, config).find();
        tensors.requireAllTaken();
    }

    /** Whether it is a folder or a GGUF file. */
    public static boolean liesAt(Path path) {
        return Files.isDirectory(path) || GgufStore.recognises(path);
    }

    public static Decoder read(Path path) {
        return new Decoder(path, Files.isDirectory(path) ? new FolderStore(path) : new GgufStore(path));
    }

    public int vocabulary() {
        return weights.embeddings().size().rows();
    }

    public int mostTokens() {
        return architecture.mostTokens();
    }

    public int layers() {
        return weights.layers().size();
    }

    static String layerName(int layer) {
        return "layer" + layer;
    }

    /** The values that an engine may give, in the order in which they arise. */
    public List<String> values() {
        Stream<String> ofLayers = IntStream.range(0, layers())
                .mapToObj(Decoder::layerName)
                .flatMap(layer -> Stream.of(layer + AFTER_ATTENTION, layer));
        return Stream.of(Stream.of(EMBEDDINGS), ofLayers, Stream.of(NORM, LOGITS))
                .flatMap(names -> names)
                .toList();
    }

    /**
     * Each of its values as a formula. The logits are those at the given positions.
     *
     * @param reading hears the name of each step whose weight is being read
     */
    public Map<String, Node> formulas(int[] tokens, int[] positions, Departure departure, Consumer<String> reading) {
        return new DecoderSteps(this, tokens, departure, reading).all(positions);
    }

    @Override
    public String toString() {
        return String.valueOf(path.toAbsolutePath().normalize().getFileName());
    }
}
