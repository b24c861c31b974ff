import os
import subprocess
import sys

import jax.numpy as jnp
import numpy as np
import pytest
import torch
import torch.nn.functional as F

import gemmguard
from gemmguard import _jvm


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def tf32(tensor):
    return ((tensor.view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32)


def test_silent_tf32_is_named_and_passes_once_declared():
    a, b = torch.randn(24, 300), torch.randn(300, 20)
    assert gemmguard.assert_matmul(a, b, a @ b).figures["effectiveBits"] > 20
    with pytest.raises(AssertionError, match=r"(?s)declared fp32, ran tf32.*set_float32_matmul_precision"):
        gemmguard.assert_matmul(a, b, tf32(a) @ tf32(b))
    gemmguard.assert_matmul(a, b, tf32(a) @ tf32(b), mode="tf32")


@pytest.mark.parametrize(
    ("dtype", "mode"),
    [("float64", "fp64"), ("float32", "fp32"), ("bfloat16", "bf16-out16"), ("float16", "fp16-out16")],
)
def test_every_library_type_and_stride(dtype, mode):
    a = torch.randn(3, 80, 18).to(getattr(torch, dtype)).requires_grad_().transpose(1, 2)[:, 1::2]
    b = torch.randn(1, 7).to(a.dtype).expand(80, 7)
    gemmguard.assert_matmul(a, b, a @ b, mode=mode)
    if dtype != "float64":
        x, y = (jnp.asarray(each.detach().float().numpy(), dtype) for each in (a, b))
        gemmguard.assert_matmul(x, y, x @ y, mode=mode)
        gemmguard.assert_matmul(np.asfortranarray(x)[:, ::-1], np.asarray(y), np.asarray(x @ y)[:, ::-1], mode=mode)


def test_big_endian_and_conjugated_views():
    a, b = np.random.default_rng(0).normal(size=(2, 9, 9)).astype(">f4")
    gemmguard.assert_matmul(a, b, a @ b)
    z = torch.randn(9, 40, dtype=torch.complex64)
    gemmguard.assert_matmul(z.conj(), z.mH, z.conj() @ z.mH)


def test_layers():
    x, weight, bias = torch.randn(2, 5, 64), torch.randn(12, 64) / 8, torch.randn(12)
    gemmguard.assert_linear(x, weight, F.gelu(F.linear(x, weight, bias)), bias=bias, activation="gelu")
    with pytest.raises(AssertionError, match="missing bias"):
        gemmguard.assert_linear(x, weight, F.linear(x, weight), bias=bias)
    image, filters = torch.randn(2, 4, 9, 9).to(memory_format=torch.channels_last), torch.randn(6, 2, 3, 3)
    options = {"stride": (2, 1), "padding": np.int64(1), "groups": 2}
    gemmguard.assert_conv2d(image, filters, F.conv2d(image, filters, **options), **options)
    q, k, v = torch.randn(3, 1, 2, 33, 16).bfloat16()
    attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
    gemmguard.assert_attention(q, k, v, attended, causal=True, mode="bf16-out16")
    with pytest.raises(AssertionError, match="causal mask"):
        gemmguard.assert_attention(q, k, v, attended, mode="bf16-out16")


def test_bad_input_is_an_error_and_the_next_check_works():
    a = torch.randn(4, 8)
    for call, message in [
        (lambda: gemmguard.assert_matmul(a, a, a), "columns must equal"),
        (lambda: gemmguard.assert_matmul(a, a.T, a @ a.T, mode="fp322"), "did you mean 'fp32'"),
        (lambda: gemmguard.assert_matmul(a[:0], a.T, a[:0] @ a.T), "nothing to check"),
        (lambda: gemmguard.assert_matmul(a, a.T, None), "result has the type object"),
        (lambda: gemmguard.assert_matmul(a.to_sparse(), a.T, a @ a.T), "sparse"),
        (lambda: gemmguard.assert_matmul("absent.npy", a.T, a @ a.T), "no such file"),
    ]:
        with pytest.raises(gemmguard.GemmGuardError, match=message):
            call()
    gemmguard.assert_matmul(a, a.T, a @ a.T)


def test_what_cannot_be_decided_is_no_pass():
    a = np.full((4, 4), np.nan, np.float32)
    with pytest.raises(gemmguard.Undecided, match="too little to measure"):
        gemmguard.assert_matmul(a, a, a)


def test_probe_names_the_arithmetic_of_each_library():
    def autocast(a, b):
        with torch.autocast("cpu", torch.bfloat16):
            return a @ b

    like, shape = torch.empty(0), (16, 24, 256)
    assert gemmguard.probe(lambda a, b: a @ b, shape=shape).mode == "fp32"
    assert gemmguard.probe(lambda a, b: a @ b, shape, like=jnp.zeros(1)).mode == "fp32"
    assert gemmguard.probe(lambda a, b: tf32(a) @ tf32(b), shape, like=like).mode == "tf32"
    assert gemmguard.probe(F.conv2d, "conv:1x8x12x12:8x3x3", like=like, expect="fp32").mode == "fp32"
    with pytest.raises(AssertionError, match="declared fp32, ran bf16-out16"):
        gemmguard.probe(autocast, shape, like=like, expect="fp32")
    with pytest.raises(ZeroDivisionError):
        gemmguard.probe(lambda a, b: 1 // 0, shape)
    with pytest.raises(gemmguard.GemmGuardError, match="like="):
        gemmguard.probe(torch.mm, shape)


def test_an_interrupt_or_a_dead_jvm_leaves_no_process_and_the_next_check_works():
    def interrupted(a, b):
        raise KeyboardInterrupt

    a = torch.randn(4, 4)
    gemmguard.assert_matmul(a, a, a @ a)
    first = _jvm._running.process
    with pytest.raises(KeyboardInterrupt):
        gemmguard.probe(interrupted, (4, 4, 4))
    assert first.poll() is not None
    gemmguard.assert_matmul(a, a, a @ a)
    _jvm._running.process.kill()
    with pytest.raises(gemmguard.GemmGuardError, match="ended unexpectedly"):
        gemmguard.assert_matmul(a, a, a @ a)
    gemmguard.assert_matmul(a, a, a @ a)


def test_no_java_is_a_clear_error_and_importing_needs_no_pytorch(tmp_path):
    script = "import sys, gemmguard; assert 'torch' not in sys.modules; gemmguard.assert_matmul([[1.]], [[1.]], [[1.]])"
    environment = {**os.environ, "PATH": str(tmp_path), "JAVA_HOME": ""}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert "GemmGuardError: no Java runtime was found" in done.stderr


def test_what_the_jvm_prints_as_it_starts_does_no_harm():
    script = "import gemmguard; print(gemmguard.assert_matmul([[0.5]], [[0.5]], [[0.25]], mode='fp64').status)"
    environment = {**os.environ, "JAVA_OPTS": "--show-version"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout == "passed\n", done.stderr


def test_autocast_is_named_with_its_switch_and_no_card_s():
    a, b = torch.randn(64, 128), torch.randn(128, 32)
    with torch.autocast("cpu"):
        result = a @ b
    with pytest.raises(AssertionError, match=r"(?s)declared fp32, ran bf16-out16.*PyTorch autocast") as caught:
        gemmguard.assert_matmul(a, b, result)
    assert "cuBLAS" not in str(caught.value)
