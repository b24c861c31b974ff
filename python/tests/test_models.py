"""Small models of the real library's own classes, with seeded weights."""

import copy
import os
import re

import pytest
import torch

import gemmguard
from gemmguard import assert_computes

if os.environ.get("REQUIRE_EVERYTHING"):
    import transformers
else:
    transformers = pytest.importorskip("transformers")

SIZES = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 4}
WORDS = {**SIZES, "vocab_size": 100, "initializer_range": 0.1}
DECODER = {**WORDS, "num_key_value_heads": 2, "use_cache": False}
MODELS = {
    "llama": (lambda: transformers.LlamaModel(transformers.LlamaConfig(**DECODER)), "layers.1.mlp.up_proj"),
    "mixtral": (
        lambda: transformers.MixtralModel(transformers.MixtralConfig(**DECODER, num_local_experts=4)),
        "layers.1.self_attn.o_proj",
    ),
    "bert": (lambda: transformers.BertModel(transformers.BertConfig(**WORDS)), "encoder.layer.1.intermediate.dense"),
    "vit": (
        lambda: transformers.ViTModel(transformers.ViTConfig(**SIZES, image_size=32, patch_size=8)),
        "embeddings.patch_embeddings.projection",
    ),
    "resnet": (
        lambda: transformers.ResNetModel(
            transformers.ResNetConfig(embedding_size=16, hidden_sizes=[32, 32], depths=[1, 1])
        ),
        "encoder.stages.1.layers.0.layer.1.convolution",
    ),
}
MODES = {torch.float32: "fp32", torch.bfloat16: "bf16-out16"}


def build(name, dtype=torch.float32):
    torch.manual_seed(0)
    model = MODELS[name][0]().eval().to(dtype)
    return model, torch.randn(2, 3, 32, 32, dtype=dtype) if name in ("vit", "resnet") else torch.randint(100, (2, 12))


def eager(model):
    twin = copy.deepcopy(model)
    twin.config._attn_implementation = "eager"
    return twin


def narrow(layer, bits):
    def cut(x):
        high = x * (1 + 2 ** (24 - bits))
        return high - (high - x)

    layer.weight.data = cut(layer.weight.data)
    layer.register_forward_pre_hook(lambda _, args: (cut(args[0]),))


@pytest.mark.parametrize("dtype", MODES)
@pytest.mark.parametrize("name", MODELS)
def test_a_model_passes_against_its_eager_twin_forward_and_backward(name, dtype):
    model, x = build(name, dtype)
    assert_computes(eager(model), model, x)
    if (name, dtype) == ("resnet", torch.bfloat16):
        # In BF16, many of ReLU's inputs could have either sign.
        with pytest.raises(gemmguard.Undecided, match="near a jump in threshold_backward"):
            assert_computes(model, eager(model), x, backward=True)
    else:
        assert_computes(model, eager(model), x, backward=True)


@pytest.mark.parametrize("name", MODELS)
def test_one_layer_in_tf32_is_named(name):
    model, x = build(name)
    faulty = copy.deepcopy(model)
    narrow(faulty.get_submodule(MODELS[name][1]), 11)
    with pytest.raises(AssertionError, match=f"{MODELS[name][1]} ran tf32"):
        assert_computes(faulty, model, x)


@pytest.mark.parametrize("name", MODELS)
def test_a_wrong_layer_fails_in_bf16(name):
    model, x = build(name, torch.bfloat16)
    faulty = copy.deepcopy(model)
    faulty.get_submodule(MODELS[name][1]).weight.data *= 1.25
    with pytest.raises(AssertionError, match="failed"):
        assert_computes(faulty, model, x)


@pytest.mark.parametrize("dtype", MODES)
@pytest.mark.parametrize("name", MODELS)
def test_watch_judges_all_of_a_model(name, dtype):
    model, x = build(name, dtype)
    with gemmguard.watch(model, MODES[dtype]) as watch:
        loss = model(x)[0].sin().mean()
        # On a CPU without BF16 units, PyTorch really adds a convolution's gradients in BF16, which is a finding.
        if dtype == torch.float32 or not x.is_floating_point():
            loss.backward()
    # A softmax ignores the bias of the keys, so that gradient is zero but for its rounding errors.
    assert [each for each in watch.unseen if not re.search(r"(key|k_proj) \(backward\): zeros", each)] == []
    assert watch.coverage.multiply_adds == 1
    assert watch.coverage.operators > 0.97 if watch.unseen else watch.coverage.operators == 1


def test_watch_names_the_module_of_a_narrow_step():
    model, x = build("llama")
    model.layers[0].input_layernorm.forward = lambda h: torch.rms_norm(h.bfloat16(), h.shape[-1:]).float()
    model.layers[1].mlp.act_fn.forward = lambda h: h.half().softmax(-1).float()
    model.rotary_emb.bfloat16()
    with pytest.raises(AssertionError) as caught, gemmguard.watch(model):
        model(x)
    assert [line.split(" but ")[0] + line[-8:] for line in str(caught.value).splitlines()[:3]] == [
        "rotary_emb: declared fp32, in bf16",
        "layers.0.input_layernorm: declared fp32, in bf16",
        "layers.1.mlp.act_fn: declared fp32, in fp16",
    ]


def test_a_compiled_model_is_held_to_the_eager_one_and_watched():
    model, x = build("llama")
    compiled = torch.compile(copy.deepcopy(model))
    assert_computes(compiled, model, x)
    with gemmguard.watch(compiled) as watch, torch.no_grad():
        compiled(x)
    assert any("compiled regions" in each for each in watch.unseen)
    assert "layers.1.mlp.up_proj" in {each.subject for each in watch.results}


def test_bf16_experts_pass_on_other_routes_and_a_dead_one_fails():
    model, _ = build("mixtral", torch.bfloat16)
    tokens = torch.randint(100, (4, 48))
    # In float32 the router chooses otherwise for some tokens.
    wide = copy.deepcopy(model).float()
    assert_computes(lambda ids: wide(ids)[0].bfloat16(), lambda ids: model(ids)[0], tokens)
    dead = copy.deepcopy(model)
    dead.layers[1].mlp.experts.down_proj.data[2] = 0
    with pytest.raises(AssertionError, match="failed"):
        assert_computes(dead, model, tokens)
