import copy
import random

import pytest
import torch
import torch.nn.functional as F

import gemmguard
from gemmguard import assert_computes


def normal(*shape, seed=0, **options):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed)).to(**options)


def failure(*args, **kwargs):
    with pytest.raises(AssertionError) as caught:
        assert_computes(*args, **kwargs)
    return str(caught.value)


def rms_norm(x, weight, eps=1e-6):
    wide = x.float()
    return weight * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + eps)).to(x.dtype)


def layer_norm(x, weight):
    centred = x - x.mean(-1, keepdim=True)
    return centred / (centred.square().mean(-1, keepdim=True) + 1e-5).sqrt() * weight


def attention(q, k, v):
    return torch.softmax(q @ k.mT / q.shape[-1] ** 0.5, -1) @ v


PAIRS = {
    "rms norm": (lambda x, w: F.rms_norm(x, w.shape, w, 1e-6), rms_norm, [(16, 200), (200,)]),
    "layer norm itself": (*[lambda x, w: F.layer_norm(x, w.shape, w)] * 2, [(16, 200), (200,)]),
    "fused attention": (F.scaled_dot_product_attention, attention, [(1, 2, 48, 32)] * 3),
    "attention itself": (F.scaled_dot_product_attention, F.scaled_dot_product_attention, [(1, 2, 48, 32)] * 3),
    "swiglu": (lambda a, b: F.silu(a) * b, lambda a, b: a * a.sigmoid() * b, [(16, 200)] * 2),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("pair", PAIRS)
def test_pytorch_s_kernels_pass_against_plain_references_on_the_hard_data(pair, dtype):
    kernel, reference, shapes = PAIRS[pair]
    undecided = []
    for data in gemmguard.hard_data(*shapes):
        try:
            assert_computes(kernel, reference, *data.tensors(dtype, requires_grad=True), backward=True, name=data.kind)
        except gemmguard.Undecided:
            undecided.append(data.kind)
    assert set(undecided) <= {"large", "offset", "near-equal", "heavy-tailed"}


def test_eager_16_bit_steps_must_be_declared():
    def fused(x, weight):
        return F.layer_norm(x, weight.shape, weight)

    x, weight = normal(16, 200, dtype=torch.bfloat16), normal(200, seed=1, dtype=torch.bfloat16)
    assert "+steps=bf16" in failure(layer_norm, fused, x, weight)
    assert_computes(layer_norm, fused, x, weight, mode="fp32+steps=bf16")
    assert_computes(fused, layer_norm, x, weight)


def centred(x):
    return x - x.mean(-1, keepdim=True)


def pearson(x, y):
    x, y = centred(x), centred(y)
    return (x * y).sum(-1) / (x.square().sum(-1) * y.square().sum(-1)).sqrt()


@pytest.mark.parametrize(("dtype", "steps"), [(torch.bfloat16, "bf16"), (torch.float16, "fp16")])
def test_eager_16_bit_steps_pass_where_their_roundings_go_together(dtype, steps):
    def check(function, *inputs):
        given = [each.to(dtype) for each in inputs]
        gemmguard.assert_computes(function, function, *given, mode=f"{steps}-out16+steps={steps}")

    torch.manual_seed(0)
    balanced = (torch.rand(2, 64, 48).argsort(-1) % 2) * 0.6 + 0.1
    check(pearson, *balanced)
    for _ in range(12):
        check(lambda x: (centred(x) ** 3).mean(-1), 3 * torch.randn(9, 770))
    # The product of the sums lies on either side of float16's largest value.
    near = centred(torch.randn(2, 400, 16))
    near *= torch.linspace(15.9, 16, 400)[:, None] / near.norm(dim=-1, keepdim=True)
    check(pearson, *near)


def test_faults_fail_and_are_named():
    x, weight = normal(16, 200), normal(200, seed=1)
    assert "another constant in place of 0.000001, about 0.00001" in failure(
        lambda x, w: rms_norm(x, w, 1e-5), rms_norm, x / 1000, weight
    )
    assert "a value stored in bf16: exp" in failure(lambda x: x.exp().bfloat16() * x, lambda x: x.exp() * x, x)
    assert "GELU's tanh form" in failure(lambda x: F.gelu(x, approximate="tanh"), F.gelu, x)
    assert "the result is a tensor of bf16" in failure(lambda x: x.exp().bfloat16(), torch.exp, x)
    assert "shapes [(16, 200)], and the kernel [(200, 16)]" in failure(lambda x: x.T, torch.exp, x)


@pytest.mark.parametrize("spoil", [lambda g: g.bfloat16().float(), lambda g: g * 1.001])
def test_a_wrong_or_narrow_gradient_names_its_input(spoil):
    def kernel(x, weight):
        weight.register_hook(spoil)
        return rms_norm(x, weight)

    x, weight = normal(16, 200).requires_grad_(), normal(200, seed=1).requires_grad_()
    message = failure(kernel, rms_norm, x, weight, backward=True)
    assert "gradient of weight" in message
    assert "gradient of x" not in message


def test_keywords_containers_views_and_writes_in_place():
    def reference(pair, *, scale, extra):
        y = pair[0].clone()
        y[:, ::2] *= pair[1][:, 1::2].exp()
        y.T[3].add_(extra["bias"], alpha=scale)
        return {"y": y, "top": (y.topk(3).values, y.argmax(-1))}

    def off(pair, **keywords):
        return reference(pair, **keywords) | {"y": reference(pair, **keywords)["y"].half().float()}

    keywords = {"scale": 2, "extra": {"bias": normal(8, seed=2)}}
    assert_computes(reference, reference, [normal(8, 20), normal(8, 20, seed=1)], **keywords)
    assert "result['y']" in failure(off, reference, [normal(8, 20), normal(8, 20, seed=1)], **keywords)


def test_nothing_is_changed():
    model = torch.nn.Sequential(torch.nn.ReLU(inplace=True), torch.nn.Linear(20, 20), torch.nn.BatchNorm1d(20))
    x = normal(32, 20).requires_grad_()
    before, state = copy.deepcopy((model.state_dict(), x)), (torch.get_rng_state(), random.getstate())

    def kernel(x):
        torch.rand(1)
        return twin(x)

    twin = copy.deepcopy(model)
    assert_computes(model, model, x, backward=True)
    assert_computes(kernel, model, x)
    torch.testing.assert_close((model.state_dict(), x), before, rtol=0, atol=0)
    assert all(each.grad is None for each in (x, *model.parameters()))
    assert torch.equal(state[0], torch.get_rng_state())


@pytest.mark.parametrize(
    ("reference", "words"),
    [(torch.lgamma, "the operator lgamma is not covered"), (F.dropout, "is random"), (torch.fft.rfft, "not covered")],
)
def test_what_is_not_covered_is_an_error_that_names_it(reference, words):
    with pytest.raises(gemmguard.GemmGuardError, match=words):
        assert_computes(reference, reference, normal(4, 8))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_the_built_in_formulas_take_pytorch_s_kernels(dtype):
    mode = {torch.float32: "fp32", torch.bfloat16: "bf16-out16", torch.float16: "fp16-out16"}[dtype]
    x, weight, bias = normal(16, 200, dtype=dtype), normal(200, seed=1, dtype=dtype), normal(200, seed=2, dtype=dtype)
    gemmguard.assert_formula("rms-norm", x, weight, F.rms_norm(x, (200,), weight, 1e-6), mode=mode, epsilon=1e-6)
    gemmguard.assert_formula("rms-norm", x, weight, rms_norm(x + x, weight, 1e-5), mode=mode, residual=x)
    gemmguard.assert_formula("layer-norm", x, weight, bias, F.layer_norm(x, (200,), weight, bias), mode=mode)
    gemmguard.assert_formula("softmax", x, x.softmax(-1), mode=mode)
    with pytest.raises(AssertionError, match="1 \\+ weight"):
        gemmguard.assert_formula("rms-norm", x, weight, rms_norm(x, 1 + weight, 1e-5), mode=mode)
    with pytest.raises(gemmguard.GemmGuardError, match="did you mean 'epsilon'"):
        gemmguard.assert_formula("rms-norm", x, weight, x, mode=mode, eps=1e-6)


def test_attention_takes_a_soft_cap_a_window_and_sinks():
    q, k, v = (3 * normal(1, 2, 40, 16, seed=seed) for seed in range(3))
    sinks, back = normal(2), torch.arange(40)[:, None] - torch.arange(40)
    scores = (20 * torch.tanh(q @ k.mT / 4 / 20)).masked_fill((back < 0) | (back >= 8), -torch.inf)
    y = torch.cat([scores, sinks.view(1, 2, 1, 1).expand(1, 2, 40, 1)], -1).softmax(-1)[..., :-1] @ v
    gemmguard.assert_attention(q, k, v, y, soft_cap=20, window=8, sinks=sinks)
    with pytest.raises(AssertionError, match="one key too wide"):
        gemmguard.assert_attention(q, k, v, y, soft_cap=20, window=7, sinks=sinks)
