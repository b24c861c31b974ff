"""Small random language models of each family, and transformers as their engine."""

import copy

import numpy as np
import torch
import transformers

VOCABULARY = 320
WINDOW = 8
SIZES = {
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": VOCABULARY,
    "max_position_embeddings": 1024,
    "rms_norm_eps": 1e-5,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
# K-quants need rows of 256.
WIDE = {"hidden_size": 256, "intermediate_size": 512, "moe_intermediate_size": 256}
LLAMA3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}
YARN = {"rope_type": "yarn", "rope_theta": 1e4, "factor": 4.0, "original_max_position_embeddings": 256}
GEMMA3_ROTARY = {
    "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 1e6},
    "sliding_attention": {"rope_type": "default", "rope_theta": 1e4},
}
GEMMA = {"head_dim": 32, "query_pre_attn_scalar": 32, "sliding_window": WINDOW}
FAMILIES = {
    "llama": ("Llama", {}),
    "llama-bias": ("Llama", {"attention_bias": True, "mlp_bias": True, "tie_word_embeddings": True}),
    "llama-linear": ("Llama", {"rope_parameters": {"rope_type": "linear", "rope_theta": 1e4, "factor": 4.0}}),
    "llama3": ("Llama", {"rope_parameters": {"rope_type": "llama3", "rope_theta": 5e5, **LLAMA3}}),
    "llama-yarn": ("Llama", {"rope_parameters": YARN}),
    "mistral": ("Mistral", {"sliding_window": WINDOW}),
    "qwen2": ("Qwen2", {"rope_parameters": YARN}),
    "qwen3": ("Qwen3", {"head_dim": 32}),
    "gemma2": ("Gemma2", {**GEMMA, "attn_logit_softcapping": 4.0, "final_logit_softcapping": 10.0}),
    "gemma3": ("Gemma3Text", {**GEMMA, "num_hidden_layers": 6, "rope_parameters": GEMMA3_ROTARY}),
    "phi3": ("Phi3", {}),
    "phi3-long": ("Phi3", {"original_max_position_embeddings": 256}),
    "mixtral": ("Mixtral", {"num_local_experts": 4}),
    "qwen3-moe": ("Qwen3Moe", {"num_experts": 8, "num_experts_per_tok": 3, "norm_topk_prob": True}),
}


def tokens_of(seed, count=24):
    return np.random.default_rng(seed).integers(3, VOCABULARY, count)


def config_of(family, **changes):
    kind, own = FAMILIES[family]
    keys = copy.deepcopy({**SIZES, "moe_intermediate_size": 32, **own, **changes})
    if kind != "Qwen3Moe":
        del keys["moe_intermediate_size"]
    if family == "phi3-long":
        pairs = keys["hidden_size"] // keys["num_attention_heads"] * 3 // 8
        factors = {"short_factor": np.linspace(1, 2, pairs).tolist(), "long_factor": np.linspace(1, 9, pairs).tolist()}
        keys["rope_parameters"] = {"rope_type": "longrope", "rope_theta": 1e4, "partial_rotary_factor": 0.75, **factors}
    return getattr(transformers, f"{kind}Config")(**keys)


def model_of(family, seed=0, **changes):
    """Each layer changes the state by about its own size. No bias stays zero, and no norm stays the identity."""
    torch.manual_seed(seed)
    config = config_of(family, **changes)
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if "norm" in name:
                weight.add_(0.2 * torch.randn_like(weight))
            elif name.endswith("bias"):
                weight.normal_(std=0.3)
            else:
                weight.normal_(std=(2 if "embed" in name or "lm_head" in name else 1) / weight.shape[-1] ** 0.5)
    return model


def loaded(folder, dtype=torch.float32, **options):
    options.setdefault("attn_implementation", "eager")
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, **options).eval()


def logits_of(model, tokens):
    with torch.no_grad():
        return model(torch.as_tensor(tokens)[None]).logits[0]


def logits_one_by_one(model, tokens):
    cache, rows = None, []
    with torch.no_grad():
        for token in tokens:
            result = model(torch.tensor([[token]]), past_key_values=cache, use_cache=True)
            cache = result.past_key_values
            rows.append(result.logits[0, 0])
    return torch.stack(rows)


def quantise_activations(model, to_codes=torch.round):
    """As Q8_0 does, before each linear layer."""

    def quantised(_, inputs):
        blocks = inputs[0].unflatten(-1, (-1, 32))
        scales = blocks.abs().amax(-1, keepdim=True) / 127
        return (to_codes(blocks / scales) * scales).flatten(-2)

    for module in model.modules():
        if isinstance(module, torch.nn.Linear):
            module.register_forward_pre_hook(quantised)
    return model
