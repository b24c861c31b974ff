"""Real quantised kernels, on the CPU: PyTorch's, and ggml's through its C interface."""

import ctypes
import os
import sys
from pathlib import Path

import gguf
import numpy as np
import pytest
import torch

import gemmguard

KINDS = {
    "normal": lambda rows, k: torch.randn(rows, k),
    "positive": lambda rows, k: torch.rand(rows, k),
    "heavy tails": lambda rows, k: torch.distributions.StudentT(2.5).sample((rows, k)),
    "gated": lambda rows, k: torch.nn.functional.silu(3 * torch.randn(rows, k)) * torch.randn(rows, k),
    "uneven rows": lambda rows, k: torch.randn(rows, k) * 2.0 ** torch.randint(-9, 3, (rows, 1)),
    "coarse": lambda rows, k: torch.randn(rows, k).bfloat16().float(),
}


@pytest.fixture(params=KINDS)
def draw(request):
    torch.manual_seed(int(os.environ.get("SEED", "0")))
    return KINDS[request.param]


def fp8(values, per_row):
    scale = (values.abs().amax(1, keepdim=True) if per_row else values.abs().max()) / 448
    return (values / scale).to(torch.float8_e4m3fn), scale


@pytest.mark.parametrize("per_row", [False, True])
@pytest.mark.parametrize(("dtype", "out"), [(torch.float32, "fp32"), (torch.bfloat16, "bf16")])
def test_scaled_mm(draw, per_row, dtype, out):
    if per_row and torch.__version__ < (2, 13):
        pytest.skip("this PyTorch has no scales per row on the CPU")
    x, weight = draw(32, 1040), draw(48, 1040)
    (a, a_scale), (b, b_scale) = fp8(x, per_row), fp8(weight, per_row)
    result = torch._scaled_mm(a, b.t(), a_scale, b_scale.t(), out_dtype=dtype)
    mode = f"fp8-e4m3+promote=128+out={out}"
    gemmguard.assert_matmul(a, b.t(), result, mode, a_scale=a_scale, b_scale=b_scale.t())
    gemmguard.assert_linear(x, weight, result, f"{mode}+in=e4m3/{'row' if per_row else 'tensor'}")
    with pytest.raises(AssertionError, match="wrong overall scale"):
        gemmguard.assert_linear(a, b, result, mode, a_scale=a_scale * 1.02, b_scale=b_scale)


def test_int_mm(draw):
    a, b = ((127 * each / each.abs().max()).round().to(torch.int8) for each in (draw(24, 8192), draw(8192, 16)))
    result = torch._int_mm(a, b)
    gemmguard.assert_matmul(a, b, result, "int8")
    result[3, 5] += 1
    with pytest.raises(AssertionError, match=r"no tolerance, and C\[3, 5\]"):
        gemmguard.assert_matmul(a, b, result, "int8")


class Ggml:
    class Parameters(ctypes.Structure):
        _fields_ = (("size", ctypes.c_size_t), ("buffer", ctypes.c_void_p), ("no_alloc", ctypes.c_bool))

    def __init__(self, folder):
        self.base = ctypes.CDLL(str(folder / "libggml-base.so"), ctypes.RTLD_GLOBAL)
        self.cpu = ctypes.CDLL(str(folder / "libggml-cpu.so"))

    def call(self, name, *arguments):
        function = getattr(self.cpu if name == "graph_compute_with_ctx" else self.base, f"ggml_{name}")
        function.restype = ctypes.c_void_p
        wrapped = (ctypes.c_void_p(each) if isinstance(each, int) else each for each in arguments)
        return function(*wrapped)

    def linear(self, x, weight, kind):
        """The weight's blocks from ggml's own quantiser, and its product."""
        (m, k), n = x.shape, len(weight)
        blocks = np.zeros(gguf.quant_shape_to_byte_shape((n, k), kind), np.uint8)
        context = self.call("init", self.Parameters(1 << 26, None, False))
        self.call("quantize_chunk", int(kind), weight.ctypes.data, blocks.ctypes.data, 0, n, k, None)
        tensors = [self.call("new_tensor_2d", context, *each) for each in ((int(kind), k, n), (0, k, m))]
        for tensor, values in zip(tensors, (blocks, x), strict=True):
            ctypes.memmove(self.call("get_data", tensor), values.ctypes.data, values.nbytes)
        product, graph = self.call("mul_mat", context, *tensors), self.call("new_graph", context)
        self.call("build_forward_expand", graph, product)
        self.call("graph_compute_with_ctx", context, graph, 1)
        result = np.frombuffer(ctypes.string_at(self.call("get_data", product), 4 * m * n), np.float32)
        self.call("free", context)
        return blocks, result.reshape(m, n)


@pytest.fixture(scope="module")
def ggml():
    folder = Path(os.environ.get("GGML_LIBRARIES", Path(sys.prefix, "lib")))
    if not (folder / "libggml-cpu.so").exists():
        assert not os.environ.get("REQUIRE_EVERYTHING"), f"{folder} has no ggml"
        pytest.skip(f"{folder} has no ggml; install llama.cpp from conda-forge")
    return Ggml(folder)


def through_ggml(ggml, x, weight, name, folder):
    """The quantised weight's name in a file, and the product."""
    kind = gguf.GGMLQuantizationType[name]
    blocks, result = ggml.linear(x, weight.numpy(), kind)
    writer = gguf.GGUFWriter(folder / "model.gguf", "test")
    writer.add_array("tokens", ["a", "bc"])
    writer.add_tensor("w", blocks, raw_dtype=kind)
    for step in (writer.write_header_to_file, writer.write_kv_data_to_file, writer.write_tensors_to_file, writer.close):
        step()
    return f"{folder}/model.gguf:w", result


@pytest.mark.parametrize("spread", [0, 0.003, 0.05])
def test_the_sums_that_q8_1_stores_apart_may_be_rounded(ggml, spread, tmp_path):
    torch.manual_seed(0)
    x = (0.3 * (1 + spread * torch.randn(9, 1024))).numpy()
    weight, result = through_ggml(ggml, x, torch.randn(96, 1024), "Q4_1", tmp_path)
    gemmguard.assert_linear(x, weight, result, "fp32+a=q8_0")
    with pytest.raises(AssertionError):
        gemmguard.assert_linear(x, weight, result * 1.2, "fp32+a=q8_0")


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *((name, "a=q8_0") for name in ("Q8_0", "Q4_0", "Q4_1")),
        ("Q4_K", "a=int8/1x256"),
        ("Q6_K", "a=int8/1x256"),
    ],
)
@pytest.mark.parametrize("tokens", [1, 9])
def test_ggml(ggml, draw, name, mode, tokens, tmp_path):
    x = draw(tokens, 1024).numpy()
    weight, result = through_ggml(ggml, x, draw(96, 1024), name, tmp_path)
    figures = gemmguard.assert_linear(x, weight, result, f"fp32+{mode}").figures
    assert figures["kernelError"] < figures["quantisingError"] / 3
    with pytest.raises(AssertionError, match=r"declared fp32, ran fp32\+a="):
        gemmguard.assert_linear(x, weight, result, "fp32")
