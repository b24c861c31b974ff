"""Honest algorithms pass, and the garbage beside each of them does not."""

import copy
import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn, randn

import gemmguard
from gemmguard import assert_computes

BF16 = torch.bfloat16


@pytest.fixture(autouse=True, params=range(2))
def seeded(request):
    torch.manual_seed(request.param)


def failure(*args, **kwargs):
    with pytest.raises(AssertionError) as caught:
        assert_computes(*args, **kwargs)
    return str(caught.value)


def welford(x):
    mean, squares = torch.zeros(2, len(x))
    for count, column in enumerate(x.T, 1):
        step = column - mean
        mean = mean + step / count
        squares = squares + step * (column - mean)
    return squares / x.shape[1]


def one_pass(x):
    return x.square().mean(-1) - x.mean(-1).square()


def test_welford_s_method_passes_as_a_variance_and_as_a_stable_form_of_a_written_one():
    def named(x):
        return x.var(-1, correction=0)

    def written(x):
        return (x - x.mean(-1, keepdim=True)).square().mean(-1)

    x = randn(32, 1024) + 1000
    assert_computes(welford, named, x)
    failure(welford, written, x)
    assert_computes(welford, written, x, mode="fp32+algorithm=stable")
    failure(one_pass, named, x)
    failure(one_pass, written, x, mode="fp32+algorithm=stable")
    with pytest.raises(gemmguard.GemmGuardError, match="a mode for a formula"):
        gemmguard.assert_matmul(x, x.T, x @ x.T, "fp32+algorithm=stable")


def by_table(x):
    angles = torch.arange(64.0, dtype=torch.float64).outer(torch.arange(33.0, dtype=torch.float64)) * math.pi / 32
    return x @ angles.sin().neg().float()


def in_doubling_steps(x):
    for step in (1, 2, 4, 8, 16, 32):
        x = x + F.pad(x, (step, 0))[..., :-step]
    return x


def causal(x, k):
    return F.conv1d(F.pad(x, (63, 0)), k.flip(-1)[:, None], groups=8)


OTHER_ALGORITHMS = {
    "an FFT": (lambda x, _: torch.fft.rfft(x).imag + 1e-7 * x[..., :1], lambda x, _: by_table(x)),
    "a convolution by FFT": (
        lambda x, k: torch.fft.irfft(torch.fft.rfft(x, 128) * torch.fft.rfft(k, 128))[..., :64],
        causal,
    ),
    "a scan": (lambda x, _: in_doubling_steps(x), lambda x, _: x.cumsum(-1)),
    "a total less the rest": (
        lambda x, _: x.sum(-1, True) - x.flip(-1).cumsum(-1).flip(-1) + x,
        lambda x, _: x.cumsum(-1),
    ),
}


@pytest.mark.parametrize("name", OTHER_ALGORITHMS)
def test_an_element_may_err_as_its_row_does_and_no_more(name):
    kernel, reference = OTHER_ALGORITHMS[name]
    given = randn(4, 8, 64), randn(8, 64)
    assert_computes(kernel, reference, *given)

    def spoiled(*given):
        y = kernel(*given).clone()
        y[1, 2, 0] += 1e-4
        return y

    assert "e+38" not in failure(spoiled, reference, *given)


@pytest.mark.parametrize("function", [lambda s: s.softmax(-1), torch.exp, lambda s: s.softmax(-1) * 3])
def test_a_function_of_a_sum_keeps_its_tail(function):
    def reference(x, weight):
        return function(x @ weight)

    def cut(x, weight):
        y = reference(x, weight)
        return y * (y > 1e-9 * y.median(-1, keepdim=True).values)

    failure(cut, reference, 3 * randn(16, 16), randn(16, 128))


def test_a_narrow_result_s_small_elements_are_not_given_the_row_s_rounding():
    def reference(x, weight):
        return x @ weight

    weight = randn(64, 64).index_fill(1, torch.tensor([5]), 1e-4).to(BF16)
    failure(
        lambda x, weight: (x @ weight).index_fill(1, torch.tensor([5]), 0), reference, randn(16, 64).to(BF16), weight
    )


OVERFLOWING = {
    "softplus": (F.softplus, lambda x: (1 + x.exp()).log()),
    "softplus by log1p": (F.softplus, lambda x: x.exp().log1p()),
    "softmax": (lambda x: x.softmax(-1), lambda x: x.exp() / x.exp().sum(-1, keepdim=True)),
    "log-sum-exp": (lambda x: x.logsumexp(-1), lambda x: x.exp().sum(-1).log()),
    "tanh": (torch.tanh, lambda x: (x.exp() - (-x).exp()) / (x.exp() + (-x).exp())),
}


@pytest.mark.parametrize("name", OVERFLOWING)
def test_a_right_answer_passes_and_a_wrong_one_fails_where_even_float64_overflows(name):
    kernel, reference = OVERFLOWING[name]
    x = 400 * randn(32, 64)
    assert_computes(kernel, reference, x)
    is_beyond = x > 710 if kernel(x).dim() == 2 else x.amax(-1) > 710
    failure(lambda x: torch.where(is_beyond, kernel(x) * 1.01, kernel(x)), reference, x)


@pytest.mark.parametrize("key", [lambda x: x, lambda x: x * 2])
def test_exact_ties_may_come_in_any_order_but_each_once(key):
    x = torch.randint(4, (16, 64)).float()

    def top(x):
        return key(x).topk(4).indices

    assert_computes(lambda x: 63 - x.flip(-1).sort(descending=True, stable=True).indices[:, :4], top, x)
    assert_computes(lambda x: 63 - x.flip(-1).argmax(-1), lambda x: key(x).argmax(-1), x)
    failure(lambda x: top(x)[:, :1].expand(16, 4), top, x)
    failure(lambda x: (-x).topk(4).indices, top, x)


def test_a_stable_sort_keeps_its_order():
    x = torch.randint(4, (16, 64)).float()
    failure(lambda x: 63 - x.flip(-1).sort(stable=True).indices, lambda x: x.sort(stable=True).indices, x)


OPERATORS = {
    "a scalar beside BF16": (lambda x: torch.where(x.to(BF16) > 0.1, x, -x), lambda x: torch.where(x > 0.2, x, -x)),
    "a scalar beside float32": (lambda x: x * (x > 0.1), lambda x: x * (x >= 0.1)),
    "booleans": (lambda x: x * ((x > 0) + (x > 1)), lambda x: x * ((x > 0).int() + (x > 1))),
    "a sum of integers": (lambda x: (3 * x).sum(-1, dtype=torch.int64), lambda x: (3 * x).sum(-1).long()),
    "bytes": (
        lambda x: (x > 0).to(torch.int8) * 100 + 100,
        lambda x: ((x > 0).long() * 100 + 100).clamp(max=127).char(),
    ),
    "a narrowing cast": (lambda x: ((x > 0).long() * 300).to(torch.uint8), lambda x: (x > 0).byte() * 255),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_operators_compute_what_pytorch_s_do(name):
    reference, other = OPERATORS[name]
    x = randn(64, 256).to(BF16).float().index_fill(1, torch.tensor([7]), 0.1)
    assert_computes(reference, reference, x)
    failure(other, reference, x)


def test_a_sum_in_a_narrow_type_rounds_its_terms_first():
    x = randn(64, 128) + 100
    x = torch.cat([x, 0.37 - x], 1)
    assert_computes(*[lambda x: x.sum(-1, dtype=torch.half)] * 2, x)


def test_cross_entropy_ignores_a_target_of_minus_100():
    logits, targets = randn(16, 256), torch.randint(256, (16,)).index_fill(0, torch.tensor([3]), -100)
    gemmguard.assert_formula("cross-entropy", logits, targets, F.cross_entropy(logits, targets, reduction="none"))
    with pytest.raises(AssertionError):
        gemmguard.assert_formula(
            "cross-entropy", logits, targets, F.cross_entropy(logits, targets % 256, reduction="none")
        )


@pytest.mark.parametrize("backward", [False, True])
def test_where_leaves_out_padding_and_nothing_else(backward):
    x, is_token = (
        randn(4, 8, 32, requires_grad=True),
        torch.arange(8)[:, None] < torch.tensor([8, 5, 1, 3])[:, None, None],
    )

    def kernel(x, mask=is_token):
        return torch.where(mask, x.softmax(-1), torch.nan)

    def reference(x):
        return x.softmax(-1)

    failure(kernel, reference, x)
    assert_computes(kernel, reference, x, where=is_token, backward=backward)
    assert_computes(kernel, reference, x, where={"result": is_token})
    failure(lambda x: kernel(x, is_token.roll(1, 0)), reference, x, where=is_token)
    for where, words in (
        (is_token & False, "selects no element"),
        (is_token[..., 0], "fits none"),
        ({"y": is_token}, "of y"),
    ):
        with pytest.raises(gemmguard.GemmGuardError, match=words):
            assert_computes(kernel, reference, x, where=where)


@pytest.mark.parametrize("dtype", [torch.float32, BF16])
@pytest.mark.parametrize("place", ["1.linear1", "2.norm2", "1"])
def test_a_failed_model_names_the_first_and_innermost_module_that_fails(place, dtype):
    layers = (nn.TransformerEncoderLayer(32, 4, 48, 0.0, batch_first=True) for _ in range(3))
    reference = nn.Sequential(*layers).to(dtype)
    kernel = copy.deepcopy(reference)
    kernel.get_submodule(place).register_forward_hook(lambda _, __, y: y.roll(1, 1))
    message = failure(kernel, reference, randn(2, 12, 32).to(dtype))
    assert f"fails on its own inputs is {place}:" in message
