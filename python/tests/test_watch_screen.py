"""What `watch` sees beside its samples."""

import contextlib
import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn, randn
from torch.utils._python_dispatch import TorchDispatchMode

import gemmguard


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Fault(TorchDispatchMode):
    """Beneath the watch, it spoils one result of an operator, in one call or in all."""

    def __init__(self, operator, spoil, call=None, output=0):
        super().__init__()
        self.operator, self.spoil, self.call, self.output, self.calls = operator, spoil, call, output, 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        if func.overloadpacket.__name__ == self.operator:
            self.calls += 1
            if self.call in (None, self.calls):
                self.spoil(result[self.output] if isinstance(result, tuple) else result)
        return result


def one_element(value):
    def spoil(y):
        place = tuple(int(torch.randint(size, ())) for size in y.shape)
        y[place] += value * y.float().square().mean().sqrt()

    return spoil


def narrow(y):
    y.copy_(y.bfloat16())


def backward(function, *inputs):
    y = function(*(each.requires_grad_() for each in inputs))
    y.backward(randn(y.shape))


def attend(q):
    return F.scaled_dot_product_attention(q, q.flip(2)[:, :2], q[:, 2:], is_causal=True, enable_gqa=True)


def train_convolution():
    backward(lambda *given: F.conv2d(*given, 2, 1, groups=2), randn(5, 40, 20, 21), randn(64, 20, 3, 3), randn(64))


MODES = {torch.float32: "fp32", torch.bfloat16: "bf16-out16"}
FLASH = "_scaled_dot_product_flash_attention_for_cpu"
CASES = [
    ("mm", 0, lambda: randn(200, 64) @ randn(64, 300)),
    ("addmm", 0, lambda: F.linear(randn(200, 64), randn(300, 64), randn(300))),
    ("bmm", 0, lambda: randn(9, 50, 64) @ randn(9, 64, 70)),
    ("mv", 0, lambda: randn(900, 64) @ randn(64)),
    ("convolution", 0, lambda: F.conv2d(randn(5, 12, 30, 31), randn(48, 2, 3, 3), randn(48), 1, 1, groups=6)),
    ("convolution", 0, lambda: F.conv2d(randn(5, 8, 30, 31), randn(8, 1, 5, 3), None, 2, (3, 0), (1, 2), 8)),
    ("convolution", 0, lambda: F.conv_transpose2d(randn(5, 8, 15, 16), randn(8, 20, 3, 3), None, 2, 1, 1)),
    ("convolution", 0, lambda: F.conv1d(randn(5, 8, 200), randn(40, 8, 4), None, 3, 1)),
    *(("convolution_backward", output, train_convolution) for output in range(3)),
    (FLASH, 0, lambda: attend(randn(3, 4, 70, 16))),
    (f"{FLASH}_backward", 0, lambda: backward(attend, randn(3, 4, 40, 16))),
    (f"{FLASH}_backward", 2, lambda: backward(attend, randn(3, 4, 40, 16))),
    ("gelu", 0, lambda: F.gelu(randn(9, 50, 300))),
    ("_softmax", 0, lambda: randn(9, 50, 300).softmax(1)),
    ("sum", 0, lambda: randn(90, 50, 30).sum(1)),
    ("native_layer_norm", 0, lambda: F.layer_norm(randn(9, 50, 300), (300,))),
    (
        "native_layer_norm_backward",
        1,
        lambda: backward(lambda x, w: F.layer_norm(x, (300,), w), randn(50, 300), randn(300)),
    ),
    ("native_batch_norm", 0, lambda: nn.BatchNorm2d(40)(randn(4, 40, 6, 6))),
    ("native_group_norm", 0, lambda: F.group_norm(randn(9, 8, 6, 6), 2)),
    ("avg_pool2d", 0, lambda: F.avg_pool2d(randn(9, 40, 12, 12), 3)),
]


@pytest.mark.parametrize(("operator", "output", "run"), CASES)
@pytest.mark.parametrize(("call", "value"), [(1, 0.1), (3, 0.1), (3, math.nan)])
def test_one_wrong_element_in_any_call_of_the_first_pass_fails(operator, output, run, call, value):
    with (
        pytest.raises(AssertionError, match="budget failed"),
        Fault(operator, one_element(value), call, output),
        gemmguard.watch(),
    ):
        for _ in range(3):
            run()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_those_operators_pass_unspoiled(dtype):
    if dtype == torch.bfloat16 and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        cases = [each for each in CASES if "convolution" not in each[0]]
    else:
        cases = CASES
    with torch.autocast("cpu", enabled=dtype != torch.float32), gemmguard.watch(mode=MODES[dtype]) as watch:
        for _, _, run in cases * 3:
            run()
    assert watch.coverage.multiply_adds == 1


def test_a_step_in_a_later_layer_is_screened():
    model, x = nn.Sequential(*(part for _ in range(4) for part in (nn.Linear(32, 32), nn.Tanh()))), randn(64, 32)
    with pytest.raises(AssertionError, match=r"^7: "), Fault("tanh", one_element(0.1), 4), gemmguard.watch(model):
        model(x)


def layers(count):
    return nn.Sequential(*(part for _ in range(count) for part in (nn.Linear(32, 32), nn.Tanh())))


def lasting_fault(operator, spoil, first_pass, layer, count):
    """In one of so many layers, from one pass on."""

    def late(y):
        done, own = divmod(fault.calls - 1, count)
        if done + 1 >= first_pass and own == layer:
            spoil(y)

    fault = Fault(operator, late)
    return fault


@pytest.mark.parametrize(("first_pass", "passes"), [(2, 2), (3, 4), (20, 26)])
@pytest.mark.parametrize(("operator", "spoil"), [("addmm", narrow), ("tanh", one_element(0.1))])
@pytest.mark.parametrize("layer", range(7))
def test_a_fault_that_begins_in_a_later_pass_is_found_within_seven(first_pass, passes, operator, spoil, layer):
    model, fault = layers(7), lasting_fault(operator, spoil, first_pass, layer, 7)
    subject = 2 * layer + (operator == "tanh")
    with pytest.raises(AssertionError, match=f"^{subject}: "), fault, gemmguard.watch(model):
        for _ in range(passes):
            model(randn(64, 32))


def test_a_late_fault_is_found_without_a_model():
    model, fault = layers(1), lasting_fault("addmm", narrow, 300, 0, 1)
    with pytest.raises(AssertionError, match=r"ran bf16|RMS error"), fault, gemmguard.watch():
        for _ in range(306):
            model(randn(64, 32))


@pytest.mark.parametrize("phase", range(7))
def test_an_operator_of_every_seventh_pass_gets_its_turn(phase):
    model, fault = layers(1), lasting_fault("sigmoid", narrow, 6, 0, 1)
    with pytest.raises(AssertionError, match="sigmoid"), fault, gemmguard.watch(model):
        for done in range(7 * 12):
            y = model(randn(64, 32))
            if done % 7 == phase:
                y.sigmoid()


def test_a_late_nan_fails_although_it_spreads_to_every_operand():
    model, x = layers(2), randn(64, 32)
    optimiser = torch.optim.SGD(model.parameters(), 0.01)
    fault = lasting_fault("tanh", one_element(math.nan), 20, 0, 2)
    with pytest.raises(AssertionError, match=r"NaN|not finite"), fault, gemmguard.watch(model):
        for _ in range(26):
            optimiser.zero_grad()
            model(x).square().mean().backward()
            optimiser.step()


@pytest.mark.parametrize("scale", [2.0**12, 2.0**14, 2.0**16, 2.0**30])
def test_gradients_that_overflow_under_a_loss_scaler_in_a_later_pass_are_no_fault(scale):
    model = nn.Sequential(nn.Linear(48, 64), nn.Tanh(), nn.Linear(64, 64), nn.Linear(64, 10))
    optimiser, scaler = torch.optim.SGD(model.parameters(), 1e-4), torch.amp.GradScaler("cpu", 1.0)
    with gemmguard.watch(model, "fp16-out16"):
        for next_scale in (1.0, 1.0, scale, 1.0):
            optimiser.zero_grad()
            with torch.autocast("cpu", torch.float16):
                loss = (model(4 * randn(32, 48)).float() * 8 * randn(32, 10)).sum()
            scaler.scale(loss).backward()
            is_finite = all(each.grad.isfinite().all() for each in model.parameters())
            scaler.step(optimiser)
            scaler.update(next_scale)
    assert not is_finite


def test_calls_that_nothing_looked_at_are_not_called_judged_and_fail_no_long_run():
    model = layers(7)
    with gemmguard.watch(model) as watch:
        for _ in range(24):
            model(randn(64, 32))
    # Passes 1, 2 and 4 are checked whole, and one of the seven layers in each of the other 21.
    assert (watch.coverage.multiply_adds, watch.coverage.operators) == (6 / 24, 6 / 24)
    assert str(watch).endswith(
        "Judged: 25% of the multiply-adds, and 25% of the operators that round."
        " Another 75% and 75% were not looked at: later passes take turns."
    )


def test_a_warm_up_on_zeros_uses_up_no_sample():
    model, x = nn.Linear(64, 64), randn(32, 64)
    fault = Fault("addmm", lambda y: narrow(y) if y.std(0).any() else None)
    with pytest.raises(AssertionError), fault, gemmguard.watch(model):
        for batch in [x * 0] * 10 + [x]:
            model(batch)


def test_a_result_that_is_mostly_nan_fails_unless_a_later_step_drops_it():
    x = randn(16, 64)
    with pytest.raises(AssertionError, match="most of the result of _softmax is NaN"), gemmguard.watch():
        ((x @ x.T - math.inf).softmax(-1) * 2).sum()
    with gemmguard.watch():
        torch.where(x @ x.T > 9, (x @ x.T - 9).sqrt(), 0)


def test_undecided_work_is_not_counted_as_judged():
    x, weight = randn(256, 128), randn(128, 256)
    cancelling = torch.cat([x, x], 1), torch.cat([weight, weight * (2**-23 - 1)])
    with pytest.raises(AssertionError, match=r"(?s)most of this block's work.*Judged: 0%"), gemmguard.watch():
        x[:8] @ weight[:, :8]
        torch.mm(*cancelling)


@pytest.mark.parametrize(
    ("operator", "first", "second"),
    [("sum", lambda x: x.sum(0), lambda x: x.sum(1)), ("pow", lambda x: x**3, lambda x: x**1.5)],
)
def test_another_argument_that_is_no_tensor_is_judged_anew(operator, first, second):
    x, fault = torch.rand(64, 64), Fault(operator, lambda y: y.mul_(1 + 2e-5), 2)
    with pytest.raises(AssertionError, match=operator), fault, gemmguard.watch():
        first(x)
        second(x)


@pytest.mark.skipif(not hasattr(F, "scaled_mm"), reason="this PyTorch has no F.scaled_mm")
@pytest.mark.filterwarnings("ignore:.*[Oo]verrid")
@pytest.mark.parametrize("forgets", [False, True])
def test_scaled_mm_is_judged(forgets):
    def stand_in(a, b, of_a, _, __, of_b, *___, **____):
        return (a.double() * of_a[0] @ (b.double() * (1 if forgets else of_b[0]))).float()

    a, b = (randn(64, 128).to(torch.float8_e4m3fn) for _ in range(2))
    by_row = F.ScalingType.RowWise
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("_scaled_mm_v2", stand_in, "CPU")
        with pytest.raises(AssertionError) if forgets else contextlib.nullcontext(), gemmguard.watch() as watch:
            F.scaled_mm(a, b.T, torch.rand(64, 1), by_row, torch.rand(1, 64), by_row, output_dtype=torch.float32)
    assert [each.status for each in watch.results] == ["failed" if forgets else "passed"]
