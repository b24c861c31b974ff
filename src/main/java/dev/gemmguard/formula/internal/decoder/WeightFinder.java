package dev.gemmguard.formula.internal.decoder;

import static dev.gemmguard.formula.internal.decoder.ModelTensors.ANY;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.decoder.Weights.Expert;
import dev.gemmguard.formula.internal.decoder.Weights.Linear;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.checkpoint.StoredRows;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Finds a decoder's weights under the names that GGUF or transformers gives them, and checks their sizes. */
final class WeightFinder {
    /** What the names in safetensors start with. A model that also sees images has one of the last two. */
    private static final List<String> ROOTS = List.of("model.", "language_model.model.", "model.language_model.");

    private final ModelTensors tensors;
    private final Architecture architecture;
    private final Family family;

    /** Empty for GGUF. */
    private final Optional<ConfigReader> config;

    private final String root;
    private final StoredRows embeddings;
    private final int width;

    WeightFinder(ModelTensors tensors, Architecture architecture, Optional<ConfigReader> config) {
        this.tensors = tensors;
        this.architecture = architecture;
        this.config = config;
        family = architecture.family();
        root = ROOTS.stream()
                .filter(each -> tensors.has(each + "embed_tokens.weight"))
                .findFirst()
                .orElse(ROOTS.get(0));
        embeddings = tensors.needed(spelt("token_embd", root + "embed_tokens") + ".weight", ANY, ANY);
        width = embeddings.size().columns();
    }

    private String spelt(String inGguf, String inTransformers) {
        return config.isEmpty() ? inGguf : inTransformers;
    }

    Weights find() {
        String head = spelt("output", root.startsWith("language_model.") ? "language_model.lm_head" : "lm_head");
        boolean isTied = !tensors.has(head + ".weight")
                && config.map(read -> read.tiesEmbeddings).orElse(true);
        return new Weights(
                embeddings,
                IntStream.range(0, architecture.layers().size())
                        .mapToObj(layer -> spelt("blk.", root + "layers.") + layer + ".")
                        .map(layer -> new Weights.Block(attention(layer), feedForward(layer)))
                        .toList(),
                vector(spelt("output_norm", root + "norm"), width),
                isTied ? new Linear(embeddings, Optional.empty()) : linear(head, ANY, width, false),
                // GGUF's converter has added Gemma's 1 already.
                family.isGemma() && config.isPresent() ? 1 : 0);
    }

    private StoredRows vector(String name, int length) {
        return tensors.needed(name + ".weight", 1, length);
    }

    /** In GGUF, only the tensors say which layers have a bias. */
    private Linear linear(String name, int rows, int columns, boolean isSaidToHaveBias) {
        StoredRows weight = tensors.needed(name + ".weight", rows, columns);
        boolean hasBias = config.isPresent() ? isSaidToHaveBias : tensors.has(name + ".bias");
        return new Linear(
                weight,
                hasBias
                        ? Optional.of(
                                tensors.needed(name + ".bias", 1, weight.size().rows()))
                        : Optional.empty());
    }

    private Weights.Norms norms(String before, String after) {
        return new Weights.Norms(
                vector(before, width), family.isGemma() ? Optional.of(vector(after, width)) : Optional.empty());
    }

    private Weights.AttentionBlock attention(String layer) {
        Architecture.Heads heads = architecture.heads();
        boolean hasBias = config.filter(read -> read.hasAttentionBias).isPresent();
        int ofQueries = Sizes.count(List.of(heads.ofQueries(), heads.size()));
        return new Weights.AttentionBlock(
                norms(
                        layer + spelt("attn_norm", "input_layernorm"),
                        layer + spelt("post_attention_norm", "post_attention_layernorm")),
                queryKeyValue(layer, ofQueries, heads.ofKeys() * heads.size(), hasBias || family == Family.QWEN2),
                family.hasHeadNorms()
                        ? Optional.of(new Weights.HeadNorms(
                                vector(layer + spelt("attn_q_norm", "self_attn.q_norm"), heads.size()),
                                vector(layer + spelt("attn_k_norm", "self_attn.k_norm"), heads.size())))
                        : Optional.empty(),
                linear(layer + spelt("attn_output", "self_attn.o_proj"), width, ofQueries, hasBias));
    }

    private List<Linear> queryKeyValue(String layer, int ofQueries, int ofKeys, boolean hasBias) {
        if (family == Family.PHI3) {
            Linear all = fused(layer + spelt("attn_qkv", "self_attn.qkv_proj"), ofQueries + 2 * ofKeys);
            return List.of(all.part(0, ofQueries), all.part(ofQueries, ofKeys), all.part(ofQueries + ofKeys, ofKeys));
        }
        return List.of(
                linear(layer + spelt("attn_q", "self_attn.q_proj"), ofQueries, width, hasBias),
                linear(layer + spelt("attn_k", "self_attn.k_proj"), ofKeys, width, hasBias),
                linear(layer + spelt("attn_v", "self_attn.v_proj"), ofKeys, width, hasBias));
    }

    /** Several weights below one another, which have no bias. */
    private Linear fused(String name, int rows) {
        return new Linear(tensors.needed(name + ".weight", rows, width), Optional.empty());
    }

    private Weights.FeedForward feedForward(String layer) {
        Weights.Norms norms = norms(
                layer + spelt("ffn_norm", family.isGemma() ? "pre_feedforward_layernorm" : "post_attention_layernorm"),
                layer + spelt("post_ffw_norm", "post_feedforward_layernorm"));
        String block = layer + spelt("", family == Family.MIXTRAL ? "block_sparse_moe." : "mlp.");
        String routerName = block + spelt("ffn_gate_inp", "gate");
        if (architecture.chosenExperts() == 0 || !tensors.has(routerName + ".weight")) {
            return new Weights.FeedForward(norms, Optional.empty(), List.of(dense(block)));
        }
        Linear router = linear(routerName, ANY, width, false);
        int count = router.weight().size().rows();
        if (count < architecture.chosenExperts()) {
            throw new GemmGuardException(router.weight().label() + " routes to " + Text.count(count, "expert")
                    + ", but the model's settings choose " + architecture.chosenExperts());
        }
        return new Weights.FeedForward(
                norms, Optional.of(router), config.isEmpty() ? stacked(block, count) : apart(block, count));
    }

    private Expert dense(String block) {
        if (family != Family.PHI3) {
            return expert(
                    block + spelt("ffn_gate", "gate_proj"),
                    block + spelt("ffn_up", "up_proj"),
                    block + spelt("ffn_down", "down_proj"));
        }
        Linear down = linear(block + spelt("ffn_down", "down_proj"), width, ANY, false);
        int inner = down.weight().size().columns();
        Linear both = fused(block + spelt("ffn_up", "gate_up_proj"), 2 * inner);
        return new Expert(both.part(0, inner), both.part(inner, inner), down);
    }

    private Expert expert(String gate, String up, String down) {
        boolean hasBias = config.filter(read -> read.hasFeedForwardBias).isPresent();
        Linear last = linear(down, width, ANY, hasBias);
        int inner = last.weight().size().columns();
        return new Expert(linear(gate, inner, width, hasBias), linear(up, inner, width, hasBias), last);
    }

    private List<Expert> apart(String block, int count) {
        return IntStream.range(0, count)
                .mapToObj(expert -> block + "experts." + expert + ".")
                .map(own -> family == Family.MIXTRAL
                        ? expert(own + "w1", own + "w3", own + "w2")
                        : expert(own + "gate_proj", own + "up_proj", own + "down_proj"))
                .toList();
    }

    private List<Expert> stacked(String block, int count) {
        Linear downs = new Linear(tensors.needed(block + "ffn_down_exps.weight", count * width, ANY), Optional.empty());
        int inner = downs.weight().size().columns();
        Linear gates = fused(block + "ffn_gate_exps", count * inner);
        Linear ups = fused(block + "ffn_up_exps", count * inner);
        return IntStream.range(0, count)
                .mapToObj(at -> new Expert(
                        gates.part(at * inner, inner), ups.part(at * inner, inner), downs.part(at * width, width)))
                .toList();
    }
}
