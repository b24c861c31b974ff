"""Garbage that once passed as PyTorch functions, each beside the right kernel."""

import math

import pytest
import torch
import torch.nn.functional as F

from gemmguard import assert_computes


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(1)


def passes_and_fails(right, wrong, reference, *inputs, **options):
    assert 0 < assert_computes(right, reference, *inputs, **options).figures["resolution"] < 1
    with pytest.raises(AssertionError, match="budget failed"):
        assert_computes(wrong, reference, *inputs, **options)


def test_a_deep_bf16_network_tells_itself_from_zeros():
    blocks = [(torch.nn.Linear(48, 48), torch.nn.BatchNorm1d(48), torch.nn.ReLU()) for _ in range(16)]
    network = torch.nn.Sequential(*sum(blocks, ())).bfloat16()
    passes_and_fails(network, torch.zeros_like, network, torch.randn(40, 48).bfloat16(), mode="bf16-out16")


@pytest.mark.parametrize(
    ("function", "wrong", "x"),
    [
        (torch.erfc, lambda x: 1 - x.erf(), torch.linspace(2, 9, 999)),
        (F.softplus, lambda x: (x.exp() + 1).log(), torch.linspace(-40, 0, 999)),
        (F.softplus, lambda x: x.exp().log1p(), torch.linspace(-8, 18, 999).half()),
        (torch.asinh, lambda x: (x + (x * x + 1).sqrt()).log(), torch.logspace(-30, 30, 999)),
        (torch.acosh, lambda x: (x + (x * x - 1).sqrt()).log(), 1 + torch.logspace(-6, 30, 999)),
        (torch.atanh, lambda x: ((1 + x) / (1 - x)).log() / 2, torch.logspace(-30, -0.01, 999)),
    ],
)
def test_a_library_function_is_one_step_with_a_relative_error(function, wrong, x):
    passes_and_fails(function, wrong, function, x)


def test_the_resolution_does_not_rest_on_one_quiet_row():
    def shifted(x, offsets):
        return (x + offsets) - offsets

    x, offsets = torch.randn(16, 64), torch.full((16, 1), 1e4)
    offsets[0] = 0
    factors = torch.ones(16, 1)
    factors[1:] += 2 * assert_computes(shifted, shifted, x, offsets).figures["resolution"]
    with pytest.raises(AssertionError, match="budget failed"):
        assert_computes(lambda x, offsets: shifted(x, offsets) * factors, shifted, x, offsets)


def test_a_nan_in_the_input_is_not_swallowed():
    x = torch.randn(8, 64)
    x[2, 5] = math.nan
    passes_and_fails(torch.sigmoid, lambda x: x.sigmoid().nan_to_num(), torch.sigmoid, x)


def test_fp8_codes_near_the_end_of_the_range_are_judged():
    def codes(x):
        return (x * 448 / x.abs().amax(-1, keepdim=True)).to(torch.float8_e4m3fn)

    def with_a_hole(x):
        return codes(x).float().masked_fill(codes(x).float() == 384, 0).to(torch.float8_e4m3fn)

    passes_and_fails(codes, with_a_hole, codes, torch.randn(32, 128))


def test_a_narrow_mode_does_not_loosen_a_float32_reference():
    logits, targets = torch.randn(32, 100), torch.randint(100, (32,))
    logits[range(32), targets] = 12
    logits = logits.bfloat16().requires_grad_()

    def loss(rounds):
        class Loss(torch.autograd.Function):
            @staticmethod
            def forward(context, x):
                context.save_for_backward(x)
                return F.cross_entropy(x.float(), targets, reduction="none")

            @staticmethod
            def backward(context, upstream):
                p = context.saved_tensors[0].float().softmax(-1)
                p = p.bfloat16().float() if rounds else p
                return ((p - F.one_hot(targets, 100)) * upstream[:, None]).bfloat16()

        return Loss.apply

    def reference(x):
        return F.cross_entropy(x.float(), targets, reduction="none")

    passes_and_fails(loss(False), loss(True), reference, logits, mode="bf16-out16", backward=True)


def test_an_infinity_in_the_input_is_not_swallowed():
    def normalise(x):
        return x * x.square().mean(-1, keepdim=True).rsqrt()

    x = torch.randn(8, 64)
    x[2, 5] = math.inf
    passes_and_fails(normalise, lambda x: normalise(x).nan_to_num(), normalise, x)
    passes_and_fails(lambda x: x.logsumexp(-1), lambda x: x.logsumexp(-1).clamp(max=7), lambda x: x.logsumexp(-1), x)


@pytest.mark.parametrize(("dtype", "mode"), [(torch.float32, "fp32"), (torch.bfloat16, "bf16-out16+steps=bf16")])
def test_a_saturated_gate_leaves_no_room_for_a_lost_gradient(dtype, mode):
    def gelu(x):
        return x / 2 * (1 + (0.8 * (x + 0.045 * x**3)).tanh())

    x = torch.randn(8, 256)
    x[:, 7] = 300
    x = x.to(dtype).requires_grad_()
    passes_and_fails(gelu, lambda x: gelu(x.where(x < 300, x.detach())), gelu, x, mode=mode, backward=True)


@pytest.mark.parametrize(("dtype", "mode"), [(torch.float32, "fp32"), (torch.bfloat16, "bf16-out16+steps=bf16")])
def test_left_padding_under_the_lowest_mask_passes_backward_and_excuses_no_nan(dtype, mode):
    hidden = torch.ones(12, 12).triu(1)
    hidden[:, :3] = 1
    mask = (hidden * torch.finfo(dtype).min).to(dtype)

    def attend(x):
        return (x @ x.T / 8 + mask).softmax(-1) @ x

    x = torch.randn(12, 16).to(dtype).requires_grad_()
    assert_computes(attend, attend, x, mode=mode, backward=True)
    with pytest.raises(AssertionError, match="unexpected or missing NaN"):
        assert_computes(
            lambda x: attend(attend(x)).index_fill(0, torch.tensor([9]), math.nan),
            lambda x: attend(attend(x)),
            x,
            mode=mode,
        )
