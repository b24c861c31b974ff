package dev.gemmguard.formula.internal.decoder;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.function.IntSupplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads the {@code config.json} of transformers, in the spellings of its versions 4 and 5. */
final class ConfigReader {
    /** These concern training, sampling or storage, or repeat what the tensors show. */
    private static final Pattern WITHOUT_EFFECT = Pattern.compile(String.join(
            "|",
            ".*(_ids?|_version|dropout|_pdrop|_name_or_path)",
            "(return_dict|output)_.*|_attn_implementation.*|unsloth_.*|transformers\\.js_config",
            "architectures|auto_map|model_type|(torch_)?dtype|use_cache|cache_implementation|return_dict",
            "initializer_range|pretraining_tp|router_aux_loss_coef|router_jitter_noise|is_llama_config",
            "id2label|label2id|quantization_config|max_position_embeddings|max_length|vocab_size",
            "(moe_)?intermediate_size|num_(local_)?experts|decoder_sparse_step|mlp_only_layers"));

    /** These would change the mathematics, and are understood only while they are off. */
    private static final List<String> MUST_BE_OFF = List.of(
            "use_bidirectional_attention",
            "rope_interleaved",
            "use_mrope",
            "lm_head_bias",
            "is_encoder_decoder",
            "shared_expert_intermediate_size");

    private static final String SLIDING = "sliding_attention";
    private static final String FULL = "full_attention";
    private static final String FIRST_CONTEXT = "original_max_position_embeddings";
    private static final String CONTEXT = "max_position_embeddings";
    private static final double USUAL_BASE = 10_000;

    final Architecture architecture;
    final boolean tiesEmbeddings;
    final boolean hasAttentionBias;
    final boolean hasFeedForwardBias;

    private final Family family;
    private final Metadata config;
    private int mostTokens = Integer.MAX_VALUE;

    ConfigReader(Path file, JsonNode all) {
        boolean isPartOfLarger = all.path("model_type").asText().equals("gemma3");
        family = isPartOfLarger
                ? Family.GEMMA3
                : family(file, all.path("model_type").asText());
        config = isPartOfLarger
                ? new Metadata(file, "text_config.", all.path("text_config"), family.defaults())
                : new Metadata(file, "", all, family.defaults());
        tiesEmbeddings = config.flag("tie_word_embeddings").orElse(false);
        hasAttentionBias = config.flag("attention_bias").orElse(false);
        hasFeedForwardBias = config.flag("mlp_bias").orElse(false);
        architecture = architecture();
        MUST_BE_OFF.forEach(key -> config.allowOnly(key, 0));
        config.allowOnly("full_attn_mod", 1);
        config.allowOnly("interpolate_factor", 1);
        config.allowOnly("use_qk_norm", family.hasHeadNorms() ? 1 : 0);
        config.allowOnly("qkv_bias", hasAttentionBias || family == Family.QWEN2 ? 1 : 0);
        config.allowOnly("sliding_window_size", window());
        config.requireUnderstood(WITHOUT_EFFECT);
    }

    private static Family family(Path file, String type) {
        return Stream.of(Family.values())
                .filter(each -> each.modelType.equals(type))
                .findFirst()
                .orElseThrow(() -> new GemmGuardException(file + ": the model_type " + Text.quote(type)
                        + " is not covered; those that are: "
                        + Stream.of(Family.values()).map(each -> each.modelType).collect(Collectors.joining(", "))));
    }

    private Architecture architecture() {
        Architecture.Heads heads = heads();
        List<Architecture.Sight> layers = layers(heads.size());
        boolean hasExperts = family == Family.MIXTRAL || family == Family.QWEN3_MOE;
        return new Architecture(
                family,
                heads,
                layers,
                config.positive("rms_norm_eps"),
                activation(),
                family.isGemma() ? config.number("final_logit_softcapping").orElse(0.0) : 0,
                hasExperts ? config.positiveCount("num_experts_per_tok") : 0,
                hasExperts && config.flag("norm_topk_prob").orElse(false),
                mostTokens);
    }

    private Architecture.Heads heads() {
        int width = config.positiveCount("hidden_size");
        int ofQueries = config.positiveCount("num_attention_heads");
        int size = config.count("head_dim").orElse(width / ofQueries);
        return new Architecture.Heads(
                ofQueries,
                Architecture.keyHeads(config, "num_key_value_heads", ofQueries),
                size,
                1 / Math.sqrt(family.isGemma() ? config.positive("query_pre_attn_scalar") : size),
                family == Family.GEMMA2
                        ? config.number("attn_logit_softcapping").orElse(0.0)
                        : 0);
    }

    /** Gemma's configurations also have the usual key, which its code ignores. */
    private GateFunction activation() {
        String usual = config.word("hidden_act").orElse("silu");
        String key = family.isGemma() ? "hidden_activation" : "hidden_act";
        String name = family.isGemma() ? config.word(key).orElse("gelu_pytorch_tanh") : usual;
        return GateFunction.named(name)
                .orElseThrow(() -> config.error(key, "is " + Text.quote(name) + ", which is not covered"));
    }

    private List<Architecture.Sight> layers(int headSize) {
        int count = Architecture.layerCount(config, "num_hidden_layers");
        int window = window();
        IntPredicate slides = slidingLayers(count);
        Optional<Metadata> rope = config.within("rope_scaling");
        Optional<Metadata> given = rope.isPresent() ? rope : config.within("rope_parameters");
        double base = config.number("rope_theta").orElse(USUAL_BASE);
        boolean isByLayer =
                family == Family.GEMMA3 && given.filter(each -> each.has(FULL)).isPresent();
        Rotary global = rotary(isByLayer ? given.flatMap(each -> each.within(FULL)) : given, base, headSize);
        Rotary local = family != Family.GEMMA3
                ? global
                : rotary(
                        given.flatMap(each -> each.within(SLIDING)),
                        config.number("rope_local_base_freq").orElse(USUAL_BASE),
                        headSize);
        return IntStream.range(0, count)
                .mapToObj(layer ->
                        slides.test(layer) ? new Architecture.Sight(window, local) : new Architecture.Sight(0, global))
                .toList();
    }

    private int window() {
        if (family == Family.LLAMA) {
            return 0;
        }
        int window = config.count("sliding_window").orElse(0);
        return config.flag("use_sliding_window").orElse(true) ? window : 0;
    }

    private IntPredicate slidingLayers(int count) {
        int firstSliding = config.count("max_window_layers")
                .filter(unused -> family != Family.QWEN3_MOE)
                .orElse(0);
        Optional<Integer> ofVersion5 = config.count("_sliding_window_pattern");
        int period = config.count("sliding_window_pattern").or(() -> ofVersion5).orElse(family.windowPeriod());
        Optional<List<String>> types = config.list("layer_types", count)
                .map(all -> all.stream().map(JsonNode::asText).toList());
        if (types.isEmpty()) {
            return layer -> period > 0 ? (layer + 1) % period != 0 : layer >= firstSliding;
        }
        if (!List.of(SLIDING, FULL).containsAll(types.get())) {
            throw config.error("layer_types", "may hold only " + SLIDING + " and " + FULL);
        }
        return layer -> types.get().get(layer).equals(SLIDING);
    }

    private Rotary rotary(Optional<Metadata> rope, double otherwise, int headSize) {
        String key = "partial_rotary_factor";
        Optional<Double> outside = config.number(key);
        double share = rope.flatMap(each -> each.number(key)).or(() -> outside).orElse(1.0);
        int size = Architecture.rotatedSize(config, key, (int) (headSize * share), headSize);
        double base = rope.flatMap(each -> each.number("rope_theta")).orElse(otherwise);
        if (!(base > 1)) {
            throw config.error("rope_theta", "must be above 1");
        }
        Optional<Integer> firstContext = config.count(FIRST_CONTEXT);
        return new Rotary(
                base,
                size,
                false,
                rope.map(each -> stretch(each, size, firstContext)).orElse(Rotary.Stretch.NONE));
    }

    private Rotary.Stretch stretch(Metadata rope, int size, Optional<Integer> outerContext) {
        Optional<String> ofVersion4 = rope.word("type");
        String type = rope.word("rope_type").or(() -> ofVersion4).orElse("default");
        Optional<Integer> innerContext = rope.count(FIRST_CONTEXT);
        IntSupplier context = () -> outerContext.or(() -> innerContext).orElseGet(() -> config.positiveCount(CONTEXT));
        return switch (type) {
            case "default" -> Rotary.Stretch.NONE;
            case "linear" -> Rotary.Stretch.linear(rope.positive("factor"));
            case "dynamic" -> dynamic(rope);
            case "llama3" ->
                Rotary.Stretch.llama3(
                        rope.positive("factor"),
                        context.getAsInt(),
                        rope.positive("low_freq_factor"),
                        rope.positive("high_freq_factor"));
            case "yarn" -> yarn(rope, context.getAsInt());
            case "longrope", "su" -> longRope(rope, size, context.getAsInt());
            default -> throw rope.error("rope_type", "is " + Text.quote(type) + ", which is not covered");
        };
    }

    /** Its base changes with each token past the context, so the result depends on how an engine batches them. */
    private Rotary.Stretch dynamic(Metadata rope) {
        rope.positive("factor");
        mostTokens = config.positiveCount(CONTEXT);
        return Rotary.Stretch.NONE;
    }

    private static Rotary.Stretch yarn(Metadata rope, int context) {
        Rotary.Stretch usual = Rotary.Stretch.yarn(
                rope.positive("factor"),
                context,
                rope.number("beta_slow").orElse(Rotary.FEW_TURNS),
                rope.number("beta_fast").orElse(Rotary.MANY_TURNS),
                rope.flag("truncate").orElse(true));
        return rope.number("attention_factor").map(usual::withMagnitude).orElse(usual);
    }

    private Rotary.Stretch longRope(Metadata rope, int size, int context) {
        double factor = rope.number("factor").orElseGet(() -> (double) config.positiveCount(CONTEXT) / context);
        double usual = factor > 1 ? Math.sqrt(1 + Math.log(factor) / Math.log(context)) : 1;
        return Rotary.Stretch.listed(
                rope.factors("short_factor", size / 2),
                rope.factors("long_factor", size / 2),
                rope.number("attention_factor").orElse(usual),
                context);
    }
}
