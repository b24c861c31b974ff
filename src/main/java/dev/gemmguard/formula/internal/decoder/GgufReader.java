package dev.gemmguard.formula.internal.decoder;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads a decoder's switches from GGUF's metadata, and from the tensors that hold its rotary factors. */
final class GgufReader {
    /** These repeat what the tensors show, or only describe the model. */
    private static final Pattern WITHOUT_EFFECT =
            Pattern.compile("vocab_size|(expert_)?feed_forward_length|expert_count|rope\\.scaling\\.finetuned");

    private static final double USUAL_BASE = 10_000;
    private static final int GEMMA2_WINDOW = 4096;

    /** GGUF has no key for the attention scale, and the largest Gemmas have one of their own. They are known by their depth. */
    private static final Map<Family, Integer> LAYERS_OF_27B = Map.of(Family.GEMMA2, 46, Family.GEMMA3, 62);

    final Architecture architecture;

    private final Family family;
    private final Metadata metadata;
    private final ModelTensors tensors;

    GgufReader(Path file, JsonNode all, ModelTensors tensors) {
        this.tensors = tensors;
        family = family(file, all.path("general.architecture").asText());
        String prefix = family.architecture + ".";
        ObjectNode own = JsonNodeFactory.instance.objectNode();
        all.propertyStream()
                .filter(entry -> entry.getKey().startsWith(prefix))
                .forEach(entry -> own.set(entry.getKey().substring(prefix.length()), entry.getValue()));
        metadata = new Metadata(file, prefix, own, JsonNodeFactory.instance.objectNode());
        architecture = architecture();
        metadata.allowOnly("attention.causal", 1);
        metadata.allowOnly("expert_shared_feed_forward_length", 0);
        metadata.requireUnderstood(WITHOUT_EFFECT);
    }

    private static Family family(Path file, String name) {
        return Stream.of(Family.values())
                .filter(each -> each.architecture.equals(name))
                .findFirst()
                .orElseThrow(() -> new GemmGuardException(file + ": the architecture " + Text.quote(name)
                        + " is not covered; those that are: "
                        + Stream.of(Family.values())
                                .map(each -> each.architecture)
                                .distinct()
                                .collect(Collectors.joining(", "))));
    }

    private Architecture architecture() {
        int count = Architecture.layerCount(metadata, "block_count");
        Architecture.Heads heads = heads(count);
        return new Architecture(
                family,
                heads,
                layers(count, heads.size()),
                metadata.positive("attention.layer_norm_rms_epsilon"),
                family.isGemma() ? GateFunction.GELU_TANH : GateFunction.SILU,
                family.isGemma()
                        ? metadata.number("final_logit_softcapping").orElse(family == Family.GEMMA2 ? 30.0 : 0)
                        : 0,
                metadata.count("expert_used_count").orElse(0),
                true,
                Integer.MAX_VALUE);
    }

    private Architecture.Heads heads(int layers) {
        int width = metadata.positiveCount("embedding_length");
        int ofQueries = metadata.positiveCount("attention.head_count");
        int size = metadata.count("attention.key_length").orElse(width / ofQueries);
        if (metadata.count("attention.value_length").orElse(size) != size) {
            throw metadata.error("attention.value_length", "differs from the length of the keys, which is not covered");
        }
        boolean is27b = LAYERS_OF_27B.getOrDefault(family, 0) == layers;
        return new Architecture.Heads(
                ofQueries,
                Architecture.keyHeads(metadata, "attention.head_count_kv", ofQueries),
                size,
                1 / Math.sqrt(is27b ? (double) width / ofQueries : size),
                family == Family.GEMMA2
                        ? metadata.number("attn_logit_softcapping").orElse(50.0)
                        : 0);
    }

    private List<Architecture.Sight> layers(int count, int headSize) {
        String sizeKey = "rope.dimension_count";
        int size = Architecture.rotatedSize(
                metadata, sizeKey, metadata.count(sizeKey).orElse(headSize), headSize);
        // The converter reorders the rows of Llama's queries and keys, so that neighbours pair.
        boolean pairsNeighbours = family == Family.LLAMA;
        Rotary global = new Rotary(base("rope.freq_base"), size, pairsNeighbours, stretch(size));
        Rotary local = family == Family.GEMMA3
                ? new Rotary(base("rope.freq_base_swa"), size, false, Rotary.Stretch.NONE)
                : global;
        int window = family.isGemma() || family == Family.PHI3
                ? metadata.count("attention.sliding_window").orElse(family == Family.GEMMA2 ? GEMMA2_WINDOW : 0)
                : 0;
        int period = family.isGemma()
                ? metadata.count("attention.sliding_window_pattern").orElse(family.windowPeriod())
                : 0;
        return IntStream.range(0, count)
                .mapToObj(layer -> window > 0 && (period == 0 || (layer + 1) % period != 0)
                        ? new Architecture.Sight(window, local)
                        : new Architecture.Sight(0, global))
                .toList();
    }

    private double base(String key) {
        double base = metadata.number(key).orElse(USUAL_BASE);
        if (!(base > 1)) {
            throw metadata.error(key, "must be above 1");
        }
        return base;
    }

    private Rotary.Stretch stretch(int size) {
        String type = metadata.word("rope.scaling.type").orElse("linear");
        Optional<Double> ofOldFiles = metadata.number("rope.scale_linear");
        double factor = metadata.number("rope.scaling.factor")
                .or(() -> ofOldFiles)
                .filter(given -> given > 0)
                .orElse(1.0);
        int context =
                metadata.count("rope.scaling.original_context_length").orElse(metadata.positiveCount("context_length"));
        double magnitude = metadata.number("rope.scaling.attn_factor").orElse(1.0);
        Optional<Rotary.Stretch> listed = listed(size, magnitude, context);
        if (listed.isPresent() && factor != 1) {
            throw metadata.error(
                    "rope.scaling.factor", "comes beside a tensor of rotary factors, which is not covered");
        }
        Rotary.Stretch named = switch (type) {
            case "none", "longrope" -> Rotary.Stretch.NONE;
            case "linear" -> factor == 1 ? Rotary.Stretch.NONE : Rotary.Stretch.linear(factor);
            case "yarn" -> Rotary.Stretch.yarn(factor, context, Rotary.FEW_TURNS, Rotary.MANY_TURNS, true);
            default -> throw metadata.error("rope.scaling.type", "is " + Text.quote(type) + ", which is not covered");
        };
        return listed.orElse(named.withMagnitude(named.magnitude() * magnitude));
    }

    private Optional<Rotary.Stretch> listed(int size, double magnitude, int context) {
        Function<String, double[]> factors =
                name -> tensors.needed(name + ".weight", 1, size / 2).values().toDoubles();
        if (tensors.has("rope_freqs.weight")) {
            double[] always = factors.apply("rope_freqs");
            return Optional.of(Rotary.Stretch.listed(always, always, magnitude, 0));
        }
        return tensors.has("rope_factors_short.weight")
                ? Optional.of(Rotary.Stretch.listed(
                        factors.apply("rope_factors_short"), factors.apply("rope_factors_long"), magnitude, context))
                : Optional.empty();
    }
}
