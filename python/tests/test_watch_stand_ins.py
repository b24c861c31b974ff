"""Operators that need a card, each with a stand-in kernel on the CPU that follows PyTorch's source."""

import contextlib

import pytest
import torch
import torch.nn.functional as F

import gemmguard

aten = torch.ops.aten


@pytest.fixture
def library():
    torch.manual_seed(0)
    with torch.library._scoped_library("aten", "IMPL") as kernels:
        yield kernels


def flash(q, k, v, causal, dtype):
    visible = torch.ones(q.shape[2], k.shape[2], dtype=torch.bool).tril(k.shape[2] - q.shape[2])
    result = F.scaled_dot_product_attention(q.double(), k.double(), v.double(), visible if causal else None)
    return (result.to(dtype), *(torch.empty(0) for _ in range(3)), 0, 0, *(torch.empty(0) for _ in range(3)))


def test_a_device_s_own_linear_runs_whole_and_is_judged(library):
    library.impl("linear", lambda x, weight, bias=None: (x.double() @ weight.double().T).float(), "CPU")
    x, weight = torch.randn(3, 20, 300), torch.randn(40, 300)
    with torch.inference_mode():
        alone = F.linear(x, weight)
        with gemmguard.watch() as watch:
            watched = F.linear(x, weight)
    assert torch.equal(alone, watched)
    assert [each.status for each in watch.results] == ["passed"]


def test_flash_attention_s_causal_mask_ends_at_the_last_key(library):
    def kernel(q, k, v, dropout_p=0.0, is_causal=False, *_, **__):
        return flash(q, k, v, is_causal, q.dtype)

    library.impl("_scaled_dot_product_flash_attention", kernel, "CPU")
    q, k, v = (torch.randn(1, 2, tokens, 32).half() for tokens in (5, 40, 40))
    with gemmguard.watch(mode="fp16-out16") as watch:
        aten._scaled_dot_product_flash_attention(q, k, v, 0.0, True)
    assert [each.status for each in watch.results] == ["passed"]


@pytest.mark.parametrize("forgets", [False, True])
def test_fp8_flash_attention_s_descales_count(library, forgets):
    if "quantized" not in aten._scaled_dot_product_flash_attention.overloads():
        pytest.skip("this PyTorch has no FP8 flash attention")

    def kernel(q, k, v, *descales, **_):
        scaled = (each.float() * by[..., None, None] for each, by in zip((q, k, v), descales, strict=False))
        return flash(*((q, k, v) if forgets else scaled), False, torch.bfloat16)

    library.impl("_scaled_dot_product_flash_attention.quantized", kernel, "CPU")
    operands = [(8 * torch.randn(1, 2, 40, 32)).to(torch.float8_e4m3fn) for _ in "qkv"]
    descales = [torch.tensor([[0.11, 0.17]]) for _ in "qkv"]
    watch = gemmguard.watch(mode="fp8-e4m3+out=bf16")
    with pytest.raises(AssertionError) if forgets else contextlib.nullcontext(), watch:
        aten._scaled_dot_product_flash_attention.quantized(*operands, *descales)
    assert [each.status for each in watch.results] == ["failed" if forgets else "passed"] * 2


def tf32(values):
    return (values.contiguous().view(torch.int32) & ~0x1FFF).view(torch.float32)


def split_product(a, b, passes):
    """As a matrix unit sums: eight products at a time, and then toward zero."""
    terms = [(tf32(a - tf32(a)), tf32(b)), (tf32(a), tf32(b - tf32(b))), (tf32(a), tf32(b))][-passes:]
    total = torch.zeros(*a.shape[:-1], b.shape[-1], dtype=torch.float64)
    for first in range(0, a.shape[-1], 8):
        for left, right in terms:
            total = total + left[..., first : first + 8].double() @ right[..., first : first + 8, :].double()
            total = (total.view(torch.int64) & ~((1 << 29) - 1)).view(torch.float64)
    return total.float()


@pytest.mark.parametrize("passes", [3, 1])
def test_efficient_attention_may_split_floats_into_three_tf32_products_but_not_use_one(library, passes):
    def kernel(q, k, v, *_, **__):
        weights = (split_product(q, k.mT, passes) * q.shape[-1] ** -0.5).softmax(-1)
        return (split_product(weights, v, passes), *(torch.empty(0) for _ in range(3)))

    library.impl("_scaled_dot_product_efficient_attention", kernel, "CPU")
    q, k, v = torch.randn(1, 2, 16, 64), torch.randn(1, 2, 1024, 64), torch.randn(1, 2, 1024, 64) + 2
    with pytest.raises(AssertionError) if passes == 1 else contextlib.nullcontext(), gemmguard.watch() as watch:
        aten._scaled_dot_product_efficient_attention(q, k, v, None, False)
    assert [each.status for each in watch.results] == ["failed" if passes == 1 else "passed"]


@pytest.mark.filterwarnings("ignore:.*[Oo]verrid")
def test_scales_in_blocks_are_not_taken_for_scales_by_line(library):
    library.impl("_scaled_mm", lambda a, b, *_, **__: torch.zeros(a.shape[0], b.shape[1]), "CPU")
    a, b = (torch.randn(size).to(torch.float8_e4m3fn) for size in ((64, 128), (128, 128 * 30)))
    with gemmguard.watch() as watch:
        torch._scaled_mm(a, b, torch.ones(64, 1), torch.ones(1, 30), out_dtype=torch.float32)
        a.float().repeat(2, 1) @ b.float()
    assert "scales in blocks" in watch.unseen[0]


def test_an_expert_without_tokens_is_no_error():
    experts, x = torch.nn.ModuleList(torch.nn.Linear(32, 16) for _ in range(2)), torch.randn(9, 32, requires_grad=True)
    with gemmguard.watch(experts) as watch:
        (experts[0](x[:0]).sum() + experts[0](x[None, :0]).sum() + experts[1](x).sum()).backward()
    assert {each.subject for each in watch.results if each.facts["shape"].startswith("matmul")} == {"1", "1 (backward)"}
    assert not watch.unseen


def test_the_back_end_offers_bf16_only_where_medium_means_that():
    from gemmguard._torch_subject import MODES, TorchSubject

    subject = TorchSubject("cpu")
    assert "bf16" in subject.greeting()["modes"]
    subject.device = torch.device("cuda")
    assert "TF32" in subject._obstacle(MODES["bf16"])
