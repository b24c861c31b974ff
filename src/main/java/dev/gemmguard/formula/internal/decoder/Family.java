package dev.gemmguard.formula.internal.decoder;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.internal.Json;

/** The families of decoders, with what their checkpoints leave unsaid. */
public enum Family {
    LLAMA("llama", "llama", "{}"),
    MISTRAL("mistral", "llama", "{'sliding_window': 4096}"),
    MIXTRAL("mixtral", "llama", "{'rope_theta': 1e6, 'num_experts_per_tok': 2, 'norm_topk_prob': true}"),
    QWEN2("qwen2", "qwen2", "{'use_sliding_window': false, 'max_window_layers': 28}"),
    QWEN3("qwen3", "qwen3", "{'use_sliding_window': false, 'max_window_layers': 28, 'head_dim': 128}"),
    QWEN3_MOE("qwen3_moe", "qwen3moe", "{'use_sliding_window': false, 'num_experts_per_tok': 8}"),
    PHI3("phi3", "phi3", "{}"),
    GEMMA2("gemma2", "gemma2", """
            {'tie_word_embeddings': true, 'head_dim': 256, 'query_pre_attn_scalar': 256, 'sliding_window': 4096,
             'attn_logit_softcapping': 50, 'final_logit_softcapping': 30}"""),
    GEMMA3("gemma3_text", "gemma3", """
            {'tie_word_embeddings': true, 'head_dim': 256, 'query_pre_attn_scalar': 256, 'sliding_window': 4096,
             'num_attention_heads': 8, 'num_key_value_heads': 4, 'rms_norm_eps': 1e-6, 'rope_theta': 1e6}""");

    /** Its {@code model_type} in {@code config.json}. */
    final String modelType;

    /** Its {@code general.architecture} in GGUF. The first family with that name stands for the others. */
    final String architecture;

    private final String defaults;

    Family(String modelType, String architecture, String defaults) {
        this.modelType = modelType;
        this.architecture = architecture;
        this.defaults = defaults;
    }

    /** What transformers takes for the keys that {@code config.json} leaves out. */
    JsonNode defaults() {
        return Json.parse(defaults.replace('\'', '"'), name());
    }

    /** Gemma scales its embeddings, has GELU, and has a norm after each block as well as before it. */
    boolean isGemma() {
        return this == GEMMA2 || this == GEMMA3;
    }

    boolean hasHeadNorms() {
        return this == QWEN3 || this == QWEN3_MOE || this == GEMMA3;
    }

    /** One in so many layers sees all tokens, and the others only a window. It is 0 where no such rule holds. */
    int windowPeriod() {
        return switch (this) {
            case GEMMA2 -> 2;
            case GEMMA3 -> 6;
            default -> 0;
        };
    }
}
