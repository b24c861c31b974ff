"""Files that their own libraries wrote. Each is read right if a float64 product with it passes as fp64."""

import argparse
import json
import os

import gguf
import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import gemmguard

FP8 = torch.float8_e4m3fn


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_reads(source, weight):
    weight = torch.as_tensor(weight).double()
    x = torch.randn(*weight.shape[:-2], 8, weight.shape[-1]).double()
    result = (x @ weight.transpose(-1, -2)).float()
    assert gemmguard.assert_linear(x, str(source), result, golden=False).status == "passed"


def test_a_scale_and_a_zero_point_in_another_shard_are_found(tmp_path):
    codes, scales = torch.randint(-128, 128, (16, 64), dtype=torch.int8), torch.rand(16, 1) + 0.5
    zeros = torch.randint(-9, 9, (16, 1), dtype=torch.int8)
    shards = {"one": {"l.weight": codes, "l.weight_scale": scales}, "two": {"l.weight_zero_point": zeros}}
    for name, tensors in shards.items():
        save_file(tensors, tmp_path / f"{name}.safetensors")
    index = tmp_path / "model.safetensors.index.json"
    places = {tensor: f"{name}.safetensors" for name, tensors in shards.items() for tensor in tensors}
    index.write_text(json.dumps({"weight_map": places}))
    for source in (index, tmp_path / "one.safetensors"):
        assert_reads(f"{source}:l", (codes.float() - zeros) * scales)
    (tmp_path / "two.safetensors").unlink()
    with pytest.raises(gemmguard.GemmGuardError, match=r"two\.safetensors, which is not here"):
        assert_reads(f"{index}:l", codes)


def words(nibbles):
    return (nibbles.long().unflatten(-1, (-1, 8)) << torch.arange(0, 32, 4)).sum(-1)


def test_a_zero_point_of_0_in_gptq_s_first_format(tmp_path):
    codes, zeros, scales = torch.randint(16, (16, 64)), torch.randint(3, (2, 16)), torch.rand(2, 16).half()
    tensors = {"l.qweight": words(codes).T, "l.qzeros": words(zeros) - 0x11111111}
    packed = {name: each.int().contiguous() for name, each in tensors.items()}
    save_file({**packed, "l.scales": scales}, tmp_path / "m.safetensors")
    weight = (codes - zeros.T.repeat_interleave(32, 1)) * scales.T.float().repeat_interleave(32, 1)
    assert_reads(tmp_path / "m.safetensors:l:gptq-v1", weight)


def test_groups_and_smoothing_count_and_an_unknown_companion_is_refused(tmp_path):
    codes, scales = torch.randint(-128, 128, (16, 64), dtype=torch.int8), torch.rand(16, 4) + 0.5
    groups, smoothing = (torch.randperm(64) // 16).int(), torch.rand(64) + 0.5
    layer = {"l.weight": codes, "l.weight_scale": scales, "l.weight_g_idx": groups, "l.pre_quant_scale": smoothing}
    save_file(layer, tmp_path / "m.safetensors")
    assert_reads(tmp_path / "m.safetensors:l", codes * scales[:, groups].double() * smoothing)
    save_file({**layer, "l.rotation": torch.eye(64)}, tmp_path / "m.safetensors")
    with pytest.raises(gemmguard.GemmGuardError, match=r"'l\.rotation', which is not understood"):
        assert_reads(tmp_path / "m.safetensors:l", codes)


def test_stacked_experts_whole_and_one_at_a_time(tmp_path):
    codes, scales = torch.randn(3, 200, 256).to(FP8), torch.rand(3, 2, 2) + 0.5
    save_file({"e.up_proj": codes, "e.up_proj_scale_inv": scales}, tmp_path / "m.safetensors")
    weight = codes.float() * scales.repeat_interleave(128, 1)[:, :200].repeat_interleave(128, 2)
    assert_reads(tmp_path / "m.safetensors:e.up_proj", weight)
    assert_reads(tmp_path / "m.safetensors:e.up_proj[2]", weight[2])


class Runs:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_training_checkpoint_opens_and_nothing_in_it_runs(tmp_path):
    weight = torch.nn.Parameter(torch.randn(16, 64))
    weight.note = "kept"
    powers = torch.randint(120, 130, (16, 64), dtype=torch.uint8).view(torch.float8_e8m0fnu)
    extras = {"device": torch.device("cpu"), "args": argparse.Namespace(lr=0.1), "hook": Runs(tmp_path / "ran")}
    torch.save({"model": {"w": weight, "powers": powers}, **extras}, tmp_path / "last.pth.tar")
    assert_reads(tmp_path / "last.pth.tar:model.w", weight.detach())
    assert_reads(tmp_path / "last.pth.tar:model.powers", powers.float())
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["Q4_1", "Q5_0", "Q5_1", "Q5_K"])
def test_gguf_blocks(tmp_path, name):
    kind = gguf.GGMLQuantizationType[name]
    random = np.random.default_rng(0)
    if name == "Q5_K":
        # The library decodes this one, and has no quantiser for it.
        blocks = random.integers(256, size=(16, 2, 176), dtype=np.uint8)
        blocks[..., :4] = random.uniform(0.01, 0.1, (16, 2, 2)).astype(np.float16).view(np.uint8)
        blocks = blocks.reshape(16, -1)
    else:
        blocks = gguf.quantize(random.normal(size=(16, 512)).astype(np.float32), kind)
    writer = gguf.GGUFWriter(tmp_path / "m.gguf", "llama")
    writer.add_tensor("w", blocks, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    assert_reads(tmp_path / "m.gguf:w", gguf.dequantize(blocks, kind))
