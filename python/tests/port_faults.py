"""A port's usual faults, planted by changing the model that a real engine is given."""

import copy
from collections.abc import Callable
from typing import NamedTuple

import torch
import transformers
from llama_cpp_engine import halves_to_neighbours, head_size_of


class Fault(NamedTuple):
    families: tuple[str, ...]
    plant: Callable
    named: str
    fits_gguf: bool = True


def rebuilt(model, **changes):
    config = copy.deepcopy(model.config)
    for key, value in changes.items():
        setattr(config, key, value)
    other = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    other.load_state_dict(model.state_dict())
    return other


def setting(**changes):
    return lambda model: rebuilt(model, **changes)


def rotary(**changes):
    return lambda model: rebuilt(model, rope_parameters={**model.config.rope_parameters, **changes})


def no_scaling(model):
    base = model.config.rope_parameters["rope_theta"]
    return rebuilt(model, rope_parameters={"rope_type": "default", "rope_theta": base})


def weights(change):
    """The change gets the configuration, all tensors and one's name. It returns that one's new value, or None."""

    def plant(model):
        old, other = model.state_dict(), rebuilt(model)
        new = {name: change(model.config, old, name) for name in old}
        other.load_state_dict({name: old[name] if value is None else value for name, value in new.items()})
        return other

    return plant


def reordered(order_of):
    def change(config, old, name):
        if any(part in name for part in ("q_proj", "k_proj", "q_norm", "k_norm")):
            return old[name][order_of(halves_to_neighbours(torch.arange(len(old[name])), head_size_of(config)))]

    return weights(change)


def attention_scale(factor):
    return weights(lambda _, old, name: old[name] * factor if "q_proj" in name else None)


@weights
def heads_in_turn(config, old, name):
    """With four heads on two, the middle ones change places."""
    order = torch.arange(4 * head_size_of(config)).reshape(4, -1)[[0, 2, 1, 3]].flatten()
    if "q_proj" in name:
        return old[name][order]
    return old[name][:, order] if "o_proj.weight" in name else None


@weights
def gate_and_up_swapped(_, old, name):
    if "gate_up_proj" in name:
        return old[name].roll(old[name].shape[-2] // 2, -2)
    return old[name.replace("gate_proj", "up_proj") if "gate_proj" in name else name.replace("up_proj", "gate_proj")]


@weights
def no_bias(_, old, name):
    return torch.zeros_like(old[name]) if name.endswith("bias") else None


def no_window(model):
    return rebuilt(model, sliding_window=1000)


FAULTS = {
    "neighbours paired": Fault(("llama", "qwen3", "gemma2", "mixtral"), reordered(torch.argsort), "pairs the wrong"),
    "rows reordered as for GGUF": Fault(("llama", "qwen3", "gemma2"), reordered(torch.clone), "pairs the wrong"),
    "rotary base of another model": Fault(("llama", "qwen3", "phi3"), rotary(rope_theta=5e5), "another rotary base"),
    "rotary base 10% off": Fault(("llama", "qwen3", "phi3"), rotary(rope_theta=1.1e4), "another rotary base"),
    "rotary scaling left out": Fault(("llama3", "llama-linear", "qwen2"), no_scaling, "without its scaling"),
    "attention scale 20% off": Fault(("llama", "qwen2", "gemma2"), attention_scale(1.2), "another attention scale"),
    "heads grouped in turn": Fault(("llama", "qwen3", "gemma3"), heads_in_turn, "grouped wrongly"),
    "gate and up swapped": Fault(("llama", "phi3", "gemma3", "qwen3-moe"), gate_and_up_swapped, "gate and up swapped"),
    "epsilon of 1e-6 for 1e-5": Fault(("llama", "qwen3", "gemma3"), setting(rms_norm_eps=1e-6), "another epsilon"),
    "GELU for SiLU": Fault(("llama", "qwen2"), setting(hidden_act="gelu"), "as the activation", False),
    "GELU's erf form": Fault(("gemma2", "gemma3"), setting(hidden_activation="gelu"), "GELU's erf form", False),
    "bias left out": Fault(("qwen2", "llama-bias"), no_bias, "a missing bias"),
    "soft cap on scores left out": Fault(("gemma2",), setting(attn_logit_softcapping=None), "on the attention scores"),
    "soft cap on logits left out": Fault(("gemma2",), setting(final_logit_softcapping=None), "cap on the logits"),
    "window left out": Fault(("gemma2", "gemma3"), no_window, "a missing sliding window"),
}


@weights
def turned_back(config, old, name):
    """Negating the second element of each pair, in queries and keys alike, reverses the turn."""
    if "q_proj" in name or "k_proj" in name:
        size = head_size_of(config)
        return old[name] * torch.where(torch.arange(len(old[name])) % size < size // 2, 1, -1)[:, None]


@weights
def norms_without_one(_, old, name):
    return old[name] - 1 if "norm" in name else None


def in_place(change):
    def plant(model):
        other = rebuilt(model)
        change(other)
        return other

    return plant


@in_place
def no_head_norms(model):
    for layer in model.model.layers:
        layer.self_attn.q_norm = layer.self_attn.k_norm = torch.nn.Identity()


@in_place
def no_mask(model):
    def unmasked(_, arguments, options):
        return arguments, {**options, "attention_mask": None}

    for layer in model.model.layers:
        layer.self_attn.register_forward_pre_hook(unmasked, with_kwargs=True)


@in_place
def no_embedding_scale(model):
    model.model.embed_tokens.embed_scale.fill_(1)


def one_rotary(model):
    both = model.config.rope_parameters
    return rebuilt(model, rope_parameters=dict.fromkeys(both, both["full_attention"]))


def long_factors(model):
    return rotary(short_factor=model.config.rope_parameters["long_factor"])(model)


# The benchmark leaves these out, because it saves each ported model and some of them would not survive that.
FAULTS_IN_FLOAT32 = {
    "rotary turned back": Fault(("llama",), turned_back, "turns the other way round"),
    "rotary left out": Fault(("llama",), rotary(rope_type="linear", factor=1e30), "no rotary embedding"),
    "positions scaled by 2 for 4": Fault(("llama-linear",), rotary(factor=2.0), "another scale on the positions"),
    "one rotary for all layers": Fault(("gemma3",), one_rotary, "one rotary embedding for all layers"),
    "long factors too early": Fault(("phi3-long",), long_factors, "the other list of rotary factors"),
    "mask left out": Fault(("llama",), no_mask, "sees later tokens"),
    "window of 9 for 8": Fault(("mistral",), setting(sliding_window=9), "one token too wide"),
    "head norms left out": Fault(("qwen3",), no_head_norms, "without their norms"),
    "embedding scale left out": Fault(("gemma2",), no_embedding_scale, "embeddings that are not scaled"),
    "norms without their 1": Fault(("gemma2",), norms_without_one, "off by one"),
    "experts not renormalised": Fault(("qwen3-moe",), setting(norm_topk_prob=False), "weighed wrongly"),
    "ReLU for SiLU": Fault(("llama",), setting(hidden_act="relu"), "ReLU as the activation"),
}
