"""Language models against their checkpoints, with transformers and llama.cpp as the engines."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from decoder_models import (
    FAMILIES,
    WIDE,
    config_of,
    loaded,
    logits_of,
    logits_one_by_one,
    model_of,
    quantise_activations,
    tokens_of,
)
from llama_cpp_engine import LlamaCpp, write_gguf
from port_faults import FAULTS, FAULTS_IN_FLOAT32

from gemmguard import GemmGuardError, Undecided, assert_decodes

GGML = "fp32+a=ggml+cache=fp16"
TOKENS = tokens_of(0)
STORIES = Path(__file__).resolve().parents[3] / "shared/language-models"


def skip_unless(present, reason):
    if not present:
        assert not os.environ.get("REQUIRE_EVERYTHING"), reason
        pytest.skip(reason)


@pytest.fixture(scope="module")
def llama_cpp(tmp_path_factory):
    prefix = Path(os.environ.get("GGML_LIBRARIES", Path(sys.prefix, "lib"))).parent
    skip_unless((prefix / "include/llama.h").exists(), f"{prefix} has no llama.cpp; install it from conda-forge")
    return LlamaCpp(prefix, tmp_path_factory.mktemp("llama"))


def saved(model, folder, **options):
    model.save_pretrained(folder, **options)
    return folder


def failure(*arguments, **options):
    with pytest.raises(AssertionError) as raised:
        assert_decodes(*arguments, **options)
    return str(raised.value)


def edit_config(folder, change):
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_passes_in_both_engines(family, tmp_path, llama_cpp):
    model = model_of(family)
    assert_decodes(saved(model, tmp_path), TOKENS, logits_of(model, TOKENS))
    file = write_gguf(model, tmp_path / "model.gguf")
    assert_decodes(file, TOKENS, llama_cpp.logits(file, TOKENS, "f32"), "fp32+a=ggml")


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "mixtral"])
def test_each_family_passes_in_bf16_which_is_no_fp32(family, tmp_path):
    logits = logits_of(loaded(saved(model_of(family), tmp_path), torch.bfloat16), TOKENS)
    assert "bf16-out16" in assert_decodes(tmp_path, TOKENS, logits).message
    if family == "llama":
        assert "It looks like bf16-out16" in failure(tmp_path, TOKENS, logits.float())


@pytest.mark.parametrize("kind", ["F16", "Q8_0", "Q4_0", "Q5_1", "Q4_K_M", "Q5_K_M", "Q6_K"])
def test_quantised_files_pass_with_the_divergence_that_is_predicted(kind, tmp_path, llama_cpp):
    file = llama_cpp.quantised(write_gguf(model_of("llama", **WIDE), tmp_path / "model.gguf"), kind)
    figures = assert_decodes(file, TOKENS, llama_cpp.logits(file, TOKENS), GGML).figures
    assert figures["kl"] == pytest.approx(figures["expectedKl"], rel=0.35)


@pytest.mark.parametrize("name", ["stories260K.gguf", "stories260K-q8_0.gguf"])
def test_a_trained_model_passes_with_either_attention_of_llama_cpp(name, llama_cpp):
    skip_unless(STORIES.is_dir(), f"{STORIES} is not there")
    tokens = [1, *tokens_of(1, 95)]
    for attention in ("plain", "flash"):
        assert_decodes(STORIES / name, tokens, llama_cpp.logits(STORIES / name, tokens, attention=attention), GGML)


def test_an_undeclared_cache_is_named(tmp_path, llama_cpp):
    file = write_gguf(model_of("llama"), tmp_path / "model.gguf")
    assert f"It looks like {GGML}" in failure(file, TOKENS, llama_cpp.logits(file, TOKENS))


@pytest.mark.parametrize("name", FAULTS | FAULTS_IN_FLOAT32)
def test_a_ports_fault_is_named_from_the_logits(name, tmp_path):
    fault = (FAULTS | FAULTS_IN_FLOAT32)[name]
    model = model_of(fault.families[0])
    message = failure(saved(model, tmp_path), TOKENS, logits_of(fault.plant(model), TOKENS))
    assert re.search(f"It looks like [^:]*{fault.named}", message), message
    if name == "window left out":
        assert "from token 8 on" in message
    if name == "rotary base 10% off":
        assert "about 11000 in place of 10000" in message


def test_transformers_default_attention_drops_the_soft_cap_of_gemma_2(tmp_path):
    model = model_of("gemma2")
    fused = logits_of(loaded(saved(model, tmp_path), attn_implementation="sdpa"), TOKENS)
    uncapped = logits_of(FAULTS["soft cap on scores left out"].plant(model), TOKENS)
    assert (fused - uncapped).abs().max() < 1e-4 < (fused - logits_of(model, TOKENS)).abs().max()
    assert "a missing soft cap on the attention scores" in failure(tmp_path, TOKENS, fused)


def test_miscast_codes_are_named_and_rounded_ones_pass(tmp_path):
    folder = saved(model_of("llama"), tmp_path)
    assert_decodes(folder, TOKENS, logits_of(quantise_activations(loaded(folder)), TOKENS), "fp32+a=q8_0")
    miscast = quantise_activations(loaded(folder), lambda x: (x + 0.5).trunc())
    assert "(int) (x + 0.5)" in failure(folder, TOKENS, logits_of(miscast, TOKENS), "fp32+a=q8_0")


@pytest.mark.parametrize(("family", "mode"), [("llama", "fp32+a=q8_0+cache=q4_0"), ("qwen3-moe", "bf16-out16")])
def test_garbage_never_passes_in_a_coarse_mode(family, mode, tmp_path):
    model = model_of(family)
    right = logits_of(model, TOKENS)
    for garbage in (right * 0, right.roll(1, 0), torch.cat([right[:-1], right[:1]])):
        with pytest.raises((AssertionError, Undecided)):
            assert_decodes(saved(model, tmp_path), TOKENS, garbage, mode)


def test_only_the_faulty_layer_fails_on_its_states(tmp_path):
    model = model_of("qwen3")
    saved(model, tmp_path)
    model.model.layers[1].mlp.down_proj = model.model.layers[0].mlp.down_proj
    result = model(torch.as_tensor(TOKENS)[None], output_hidden_states=True)
    names = ["embeddings", "layer0", "layer1", "norm"]
    message = failure(tmp_path, TOKENS, result.logits, states=dict(zip(names, result.hidden_states, strict=True)))
    assert re.findall(r"budget failed: .*/(\w+)", message) == ["layer1"]


def test_some_positions_and_a_cache_and_shards(tmp_path):
    model = model_of("gemma3")
    folder = saved(model, tmp_path, max_shard_size="100KB")
    assert len(list(folder.glob("*.safetensors"))) > 2
    logits = logits_one_by_one(model, TOKENS)
    assert_decodes(folder, TOKENS, logits[[5, 23]], positions=[5, 23])
    assert_decodes(folder, TOKENS, logits[-1], positions=[23])
    assert "from token 22 on" in failure(folder, TOKENS, logits[[5, 23]], positions=[5, 22])


def test_a_split_file_is_read_from_any_part_and_misses_none(tmp_path, llama_cpp):
    file = write_gguf(model_of("llama"), tmp_path / "model.gguf")
    parts, logits = llama_cpp.split(file, 12), llama_cpp.logits(file, TOKENS, "f32")
    assert_decodes(parts[1], TOKENS, logits)
    parts[2].unlink()
    with pytest.raises(GemmGuardError, match=parts[2].name):
        assert_decodes(parts[0], TOKENS, logits)


def test_a_quantised_folder_is_read_as_its_codes_and_scales(tmp_path):
    model = model_of("llama")
    tensors = safetensors.torch.load_file(saved(model, tmp_path) / "model.safetensors")
    unquantised = logits_of(model, TOKENS)
    for name in [name for name in tensors if "_proj" in name]:
        scales = tensors[name].abs().amax(1, keepdim=True) / 448
        tensors[name], tensors[f"{name}_scale"] = (tensors[name] / scales).to(torch.float8_e4m3fn), scales
        model.get_parameter(name).data = tensors[name].float() * scales
    safetensors.torch.save_file(tensors, tmp_path / "model.safetensors")
    assert_decodes(tmp_path, TOKENS, logits_of(model, TOKENS))
    failure(tmp_path, TOKENS, unquantised)


@pytest.mark.parametrize("family", ["llama3", "qwen2", "gemma3", "phi3-long"])
def test_configurations_of_transformers_4_give_the_same(family, tmp_path):
    def as_in_version_4(config):
        rotary = config.pop("rope_parameters")
        config.pop("layer_types", None)
        if family == "gemma3":
            config["rope_local_base_freq"] = rotary["sliding_attention"]["rope_theta"]
            config["sliding_window_pattern"] = config.pop("_sliding_window_pattern")
            rotary = rotary["full_attention"]
        config |= {key: rotary.pop(key) for key in ("rope_theta", "partial_rotary_factor") if key in rotary}
        config["rope_scaling"] = {"type": rotary.pop("rope_type"), **rotary}

    model = model_of(family)
    edit_config(saved(model, tmp_path), as_in_version_4)
    assert_decodes(tmp_path, TOKENS, logits_of(model, TOKENS))


def test_long_rope_takes_its_long_factors_past_the_first_context(tmp_path):
    model = model_of("phi3-long", original_max_position_embeddings=16)
    assert_decodes(saved(model, tmp_path), TOKENS, logits_of(model, TOKENS))


def test_the_text_part_of_gemma_3_is_read_beside_its_vision_tower(tmp_path):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    vision = transformers.SiglipVisionConfig(**sizes, image_size=16, patch_size=4)
    config = transformers.Gemma3Config(text_config=config_of("gemma3"), vision_config=vision, mm_tokens_per_image=4)
    model = transformers.Gemma3ForConditionalGeneration(config).eval()
    assert_decodes(saved(model, tmp_path), TOKENS, logits_of(model, TOKENS))


def test_what_is_not_understood_is_refused_by_name(tmp_path):
    model = model_of("llama")
    logits = logits_of(model, TOKENS)
    changes = {
        "llama.attention.max_alibi_bias": lambda writer: writer.add_max_alibi_bias(8.0),
        "blk.0.attn_sinks.weight": lambda writer: writer.add_tensor("blk.0.attn_sinks.weight", np.ones(4, np.float32)),
        "falcon": lambda writer: writer.add_string("general.architecture", "falcon"),
    }
    for name, change in changes.items():
        with pytest.raises(GemmGuardError, match=f"model.gguf: .*'{name}'"):
            assert_decodes(write_gguf(model, tmp_path / "model.gguf", change), TOKENS, logits)
    cut = shutil.copy(write_gguf(model, tmp_path / "model.gguf"), tmp_path / "cut.gguf")
    os.truncate(cut, cut.stat().st_size - 100)
    with pytest.raises(GemmGuardError, match="truncated"):
        assert_decodes(cut, TOKENS, logits)


def test_llama_cpp_ignores_the_window_of_phi_3(tmp_path, llama_cpp):
    file = write_gguf(model_of("phi3"), tmp_path / "model.gguf", lambda writer: writer.add_sliding_window(8))
    logits = llama_cpp.logits(file, TOKENS, "f32")
    without, within = (logits_of(model_of("phi3", sliding_window=size), TOKENS).numpy() for size in (None, 8))
    assert np.abs(logits - without).max() < 1e-4 and np.abs(logits - within).max() > 1
    assert "a missing sliding window" in failure(file, TOKENS, logits)


def test_frequencies_that_a_cast_has_rounded_are_named_beneath_the_noise(tmp_path):
    model, tokens = model_of("llama", head_dim=64, num_hidden_layers=2), tokens_of(0, 400)
    saved(model, tmp_path)
    message = failure(tmp_path, tokens, logits_of(model.to(torch.bfloat16), tokens))
    assert "It looks like rotary frequencies that were rounded to bf16" in message


def test_what_published_checkpoints_carry_is_read_only_while_it_has_no_effect(tmp_path):
    model = model_of("qwen3")
    logits, file = logits_of(model, TOKENS), saved(model, tmp_path) / "model.safetensors"
    edit_config(tmp_path, lambda config: config.update(qkv_bias=False, use_qk_norm=True, full_attn_mod=1))
    tensors, bias = safetensors.torch.load(file.read_bytes()), "model.layers.0.mlp.down_proj.bias"
    safetensors.torch.save_file({**tensors, bias: torch.zeros(64)}, file)
    assert_decodes(tmp_path, TOKENS, logits)
    with pytest.raises(GemmGuardError, match="logits for 1 of 24 tokens"):
        assert_decodes(tmp_path, TOKENS, logits[-1])
    safetensors.torch.save_file({**tensors, bias: torch.ones(64)}, file)
    with pytest.raises(GemmGuardError, match=bias):
        assert_decodes(tmp_path, TOKENS, logits)
    edit_config(tmp_path, lambda config: config.update(use_qk_norm=False))
    with pytest.raises(GemmGuardError, match="'use_qk_norm' is false"):
        assert_decodes(tmp_path, TOKENS, logits)


def noisy_logits(folder, bias):
    """Large biases on the keys make every token's BF16 logits noisy, but for the first token's."""
    model = model_of("qwen2")
    with torch.no_grad():
        for layer in model.model.layers:
            layer.self_attn.k_proj.bias[6:8] = bias
            layer.self_attn.q_proj.bias[6:8] = 3
    return logits_of(loaded(saved(model.to(torch.bfloat16), folder), torch.bfloat16), TOKENS)


def test_the_resolution_holds_for_the_noisy_tokens(tmp_path):
    logits = noisy_logits(tmp_path, 30)
    logits[1:] *= 1 + 1.5 * assert_decodes(tmp_path, TOKENS, logits).figures["resolution"]
    assert "budget failed" in failure(tmp_path, TOKENS, logits)


def test_one_quiet_token_does_not_decide_for_the_rest(tmp_path):
    with pytest.raises(Undecided, match="zeros, or twice the result"):
        assert_decodes(tmp_path, TOKENS, noisy_logits(tmp_path, 300))


def test_states_without_names_are_refused(tmp_path):
    with pytest.raises(GemmGuardError, match="states is a tuple; give each by name"):
        assert_decodes(tmp_path, TOKENS, torch.zeros(24, 8), states=(torch.zeros(24, 8),))
