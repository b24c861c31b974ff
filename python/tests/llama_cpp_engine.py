"""Writes a model of transformers as GGUF, and runs such files in llama.cpp."""

import re
import subprocess
from pathlib import Path

import gguf
import numpy as np
import torch

ARCHITECTURES = {"mistral": "llama", "mixtral": "llama", "gemma3_text": "gemma3", "qwen3_moe": "qwen3moe"}
# Longer names come first, since each is matched by its start.
NAMES = {
    "self_attn.qkv_proj": "attn_qkv",
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "self_attn.q_norm": "attn_q_norm",
    "self_attn.k_norm": "attn_k_norm",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "mlp.gate_up_proj": "ffn_up",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
    "mlp.gate": "ffn_gate_inp",
    "mlp.experts.down_proj": "ffn_down_exps.weight",
    "mlp.experts.gate_up_proj": "both_exps",
    "model.embed_tokens": "token_embd",
    "model.norm": "output_norm",
    "lm_head": "output",
}
GEMMA_NAMES = {
    "post_attention_layernorm": "post_attention_norm",
    "pre_feedforward_layernorm": "ffn_norm",
    "post_feedforward_layernorm": "post_ffw_norm",
}


def halves_to_neighbours(rows, head_size):
    return rows.reshape(-1, 2, head_size // 2, *rows.shape[1:]).swapaxes(1, 2).reshape(rows.shape)


def head_size_of(config):
    return getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads


def _tensors(model, architecture):
    is_gemma = architecture.startswith("gemma")
    names = {**NAMES, **(GEMMA_NAMES if is_gemma else {})}
    for name, weight in model.named_parameters():
        layer, rest = re.fullmatch(r"(?:model\.layers\.(\d+)\.)?(.*)", name).groups()
        known = next(each for each in names if rest.startswith(each))
        new = (f"blk.{layer}." if layer else "") + names[known] + rest.removeprefix(known)
        values = weight.detach().float().numpy()
        if new.endswith("both_exps"):
            for part, half in zip(("gate", "up"), np.split(values, 2, axis=1), strict=True):
                yield f"blk.{layer}.ffn_{part}_exps.weight", half
        elif architecture == "llama" and re.search(r"attn_[qk]\.", new):
            yield new, halves_to_neighbours(values, head_size_of(model.config))
        else:
            yield new, values + 1 if is_gemma and "norm" in new else values


def _add_rotary(writer, model):
    rotary = model.config.rope_parameters
    if "full_attention" in rotary:
        writer.add_float32(f"{writer.arch}.rope.freq_base_swa", rotary["sliding_attention"]["rope_theta"])
        rotary = rotary["full_attention"]
    size = int(head_size_of(model.config) * rotary.get("partial_rotary_factor", 1))
    writer.add_rope_freq_base(rotary["rope_theta"])
    writer.add_rope_dimension_count(size)
    kind = rotary["rope_type"]
    if kind in ("linear", "yarn"):
        writer.add_rope_scaling_type(gguf.RopeScalingType(kind))
        writer.add_rope_scaling_factor(rotary["factor"])
    if kind in ("yarn", "longrope"):
        writer.add_rope_scaling_orig_ctx_len(rotary["original_max_position_embeddings"])
    if kind == "llama3":
        plain = rotary["rope_theta"] ** -(torch.arange(0, size, 2) / size)
        writer.add_tensor("rope_freqs.weight", (plain / model.model.rotary_emb.inv_freq).numpy())
    if kind == "longrope":
        writer.add_rope_scaling_attn_factors(model.model.rotary_emb.attention_scaling)
        for length in ("short", "long"):
            writer.add_tensor(f"rope_factors_{length}.weight", np.array(rotary[f"{length}_factor"], np.float32))


def write_gguf(model, path, change=lambda writer: None):
    config = model.config
    writer = gguf.GGUFWriter(path, ARCHITECTURES.get(config.model_type, config.model_type))
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(head_size_of(config))
    writer.add_value_length(head_size_of(config))
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    if writer.arch.startswith("gemma"):
        writer.add_sliding_window(config.sliding_window)
    if writer.arch == "gemma2":
        writer.add_attn_logit_softcapping(config.attn_logit_softcapping or 1e6)
        writer.add_final_logit_softcapping(config.final_logit_softcapping or 1e6)
    if hasattr(config, "num_experts_per_tok"):
        writer.add_expert_count(config.num_local_experts)
        writer.add_expert_used_count(config.num_experts_per_tok)
    if writer.arch == "qwen3moe":
        writer.add_expert_feed_forward_length(config.moe_intermediate_size)
    _add_rotary(writer, model)
    for name, values in _tensors(model, writer.arch):
        writer.add_tensor(name, np.ascontiguousarray(values))
    change(writer)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


class LlamaCpp:
    """The prefix is that of an installation, with `include`, `lib` and `bin` in it."""

    def __init__(self, prefix, scratch):
        self.prefix, self.program = Path(prefix), Path(scratch, "llama_logits")
        source = Path(__file__).parents[2] / "src/test/c/llama_logits.c"
        libraries = [f"-L{prefix}/lib", "-lllama", "-lggml", "-lggml-base", f"-Wl,-rpath,{prefix}/lib"]
        options = [f"-I{prefix}/include", *libraries, "-Wl,--allow-shlib-undefined"]
        self._run("cc", source, "-o", self.program, *options)

    def _run(self, *words, given=None):
        done = subprocess.run([str(word) for word in words], input=given, capture_output=True)
        assert done.returncode == 0, done.stderr.decode(errors="replace")[-2000:]
        return done.stdout

    def logits(self, model, tokens, cache="f16", attention="plain", batch=1, context=256):
        given = np.asarray(tokens, np.int32).tobytes()
        written = self._run(self.program, model, cache, attention, batch, context, given=given)
        return np.frombuffer(written, np.float32).reshape(len(tokens), -1)

    def quantised(self, model, kind):
        target = model.with_name(f"{model.stem}-{kind}.gguf")
        self._run(self.prefix / "bin/llama-quantize", model, target, kind, 1)
        return target

    def split(self, model, tensors_in_each):
        stem = model.with_name(f"{model.stem}-part")
        self._run(self.prefix / "bin/llama-gguf-split", "--split-max-tensors", tensors_in_each, model, stem)
        return sorted(model.parent.glob(f"{stem.name}-*.gguf"))
