"""What a kernel does beside returning a tensor."""

import copy
import dataclasses

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn, randn

import gemmguard
from gemmguard import assert_computes

BF16 = torch.bfloat16


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def failure(*args, **kwargs):
    with pytest.raises(AssertionError) as caught:
        assert_computes(*args, **kwargs)
    return str(caught.value)


def add_and_norm(x, residual):
    return F.rms_norm(residual.add_(x), x.shape[-1:])


@pytest.mark.parametrize("backward", [False, True])
def test_a_residual_is_judged_and_the_user_s_own_stays_as_it_was(backward):
    x, residual = (randn(16, 64).requires_grad_() for _ in range(2))
    before = residual.detach().clone()

    def narrow(x, residual):
        y = F.rms_norm(residual + x, (64,))
        residual.copy_((residual + x).half())
        return y

    assert_computes(add_and_norm, add_and_norm, x, residual, backward=backward)
    assert "residual after the call" in failure(narrow, add_and_norm, x, residual, backward=backward)
    assert "residual after" in failure(lambda x, r: F.rms_norm(r + x, (64,)), add_and_norm, x, residual)
    assert torch.equal(residual, before)


WRITES = {
    "a row": lambda cache, slots, k: cache[int(slots[0]) : int(slots[0]) + 4].copy_(k.exp()),
    "index_put": lambda cache, slots, k: cache.index_put_((slots,), k.exp().to(cache.dtype)),
    "index_copy": lambda cache, slots, k: cache.index_copy_(0, slots, k.exp().to(cache.dtype)),
    "index_add": lambda cache, slots, k: cache.index_add_(0, slots, k.exp().to(cache.dtype)),
    "scatter": lambda cache, slots, k: cache.scatter_(0, slots[:, None].expand(4, 64), k.exp().to(cache.dtype)),
}


@pytest.mark.parametrize("dtype", [torch.float32, BF16])
@pytest.mark.parametrize("how", WRITES)
def test_a_cache_is_judged_where_it_is_written_and_must_be_the_same_elsewhere(how, dtype):
    def write(cache, slots, k):
        WRITES[how](cache, slots, k)

    def stray(cache, slots, k):
        write(cache, slots, k)
        cache[400, 3] = torch.nextafter(cache[400, 3], 2 * cache[400, 3])

    def coarse(cache, slots, k):
        write(cache, slots, k + 6 * torch.finfo(dtype).eps * randn(k.shape).sign().to(dtype))

    given = randn(512, 64).to(dtype) / 100, torch.tensor([7, 300, 9, 2]), randn(4, 64).to(dtype)
    assert_computes(write, write, *given)
    assert "cache[400, 3] was" in failure(stray, write, *given)
    part = "cache[7:11, :]" if how == "a row" else "cache[[2, 7, 9, 300], :]"
    assert f"{part} after the call" in failure(coarse, write, *given)
    assert part in failure(lambda *_: None, write, *given)


def test_an_input_that_the_reference_leaves_alone_must_not_change():
    x = randn(8, 32)
    assert "the elements of input that the reference" in failure(lambda x: F.silu(x, inplace=True), F.silu, x)
    assert "removed x or changed its shape" in failure(lambda x: x.t_().t().exp(), lambda x: x.exp(), x)

    def spoils(x, table):
        table[0] = 0
        return x.exp()

    table = np.ones(3)
    assert "changed table" in failure(spoils, lambda x, table: x.exp(), x, table)
    assert table[0] == 1


def test_a_weight_that_the_reference_leaves_alone_must_not_change_and_is_put_back():
    layer, x, scratch = nn.Linear(32, 8), randn(8, 32), torch.zeros(8)
    twin = copy.deepcopy(layer)

    def decays(x):
        y = twin(x)
        twin.weight.mul_(0.5)
        return y

    def with_scratch(x):
        scratch.add_(1)
        return twin(x)

    assert "elements of weight that the reference leaves alone" in failure(decays, layer, x)
    assert torch.equal(twin.weight, layer.weight)
    assert_computes(with_scratch, layer, x)


@pytest.mark.parametrize("wrap", [lambda module: module, lambda module: lambda x: module(x)])
def test_running_statistics_are_judged(wrap):
    x, reference = randn(32, 16) + 3, nn.BatchNorm1d(16)
    assert_computes(wrap(nn.BatchNorm1d(16)), wrap(reference), x)
    assert_computes(wrap(reference), reference, x)
    assert "running_mean after the call" in failure(wrap(nn.BatchNorm1d(16, momentum=0.11)), wrap(reference), x)
    assert int(reference.num_batches_tracked) == 0
    assert not reference.running_mean.any()


class Average(nn.Module):
    def __init__(self, share):
        super().__init__()
        self.share = share
        self.register_buffer("mean", torch.ones(16))

    def forward(self, x):
        self.mean = self.mean + self.share * x.mean(0)
        return x


def test_a_buffer_that_is_replaced_is_judged_and_put_back():
    x, reference = randn(8, 16), Average(0.1)
    assert_computes(reference, reference, x)
    assert "mean after the call" in failure(Average(0.2), reference, x)
    assert torch.equal(reference.mean, torch.ones(16))


def adam(foreach, decay=0.1):
    def step(weights, gradients, means, squares):
        steps = [torch.tensor(3.0) for _ in weights]
        options = {"beta1": 0.9, "beta2": 0.99, "lr": 0.01, "weight_decay": decay, "eps": 1e-8}
        torch.optim._functional.adamw(
            weights, gradients, means, squares, [], steps, foreach, amsgrad=False, maximize=False, **options
        )

    return step


@pytest.mark.parametrize("foreach", [False, True])
def test_an_optimiser_s_step_is_judged(foreach):
    weights, gradients, means, roots = ([randn(16, 32), randn(100)] for _ in range(4))
    given = weights, gradients, means, [each.square() for each in roots]
    assert_computes(adam(not foreach), adam(foreach), *given)
    assert "weights[0] after the call" in failure(adam(True, decay=0.11), adam(foreach), *given)


class Cache:
    def __init__(self):
        self.keys, self.length = None, 0

    def add(self, k):
        self.keys = k if self.keys is None else torch.cat([self.keys, k])
        self.length += len(k)


def test_each_side_gets_its_own_copy_of_an_object_and_what_it_leaves_there_is_judged():
    def reference(x, cache):
        cache.add(x.exp())

    def miscounts(x, cache):
        reference(x, cache)
        cache.length += 1

    x, cache = randn(4, 16), Cache()
    assert_computes(reference, reference, x, cache)
    assert cache.keys is None
    assert "cache.keys after the call" in failure(lambda x, cache: cache.add(x.expm1()), reference, x, cache)
    assert "cache.length after the call is 5, not 4" in failure(miscounts, reference, x, cache)


def appender(cache, scale):
    def append(x):
        cache.add(x * scale)
        return x.exp()

    return append


@pytest.mark.parametrize("is_empty", [False, True])
def test_an_object_in_a_closure_is_judged_and_put_back(is_empty):
    x, cache = randn(4, 16), Cache()
    if not is_empty:
        cache.add(randn(2, 16))
    twin, before = copy.deepcopy(cache), cache.keys
    assert_computes(appender(cache, 2), appender(cache, 2), x)
    assert_computes(appender(twin, 2), appender(cache, 2), x)
    assert "cache.keys after the call" in failure(appender(twin, 3), appender(cache, 2), x)
    assert "cache.keys" in failure(lambda x: x.exp() if twin else None, appender(cache, 2), x)
    assert cache.keys is before
    assert cache.length == twin.length == 2 * (not is_empty)


class Rotary(nn.Module):
    def forward(self, x):
        if not hasattr(self, "table"):
            self.table = torch.arange(16.0).cos()
        return x * self.table


def test_a_table_that_only_the_reference_caches_is_its_own_business():
    reference = Rotary()
    assert_computes(lambda x: x * torch.arange(16.0).cos(), reference, randn(8, 16))
    assert not hasattr(reference, "table")


def trained(steps, **options):
    torch.manual_seed(1)
    model = nn.Linear(32, 16)
    optimiser = torch.optim.Adam(model.parameters(), 0.01, **options)
    for step in range(steps + 1):
        model(randn(8, 32)).square().sum().backward()
        if step < steps:
            optimiser.step()
    return model, optimiser


@pytest.mark.parametrize("steps", [0, 2])
def test_real_optimisers_are_paired_judged_and_put_back(steps):
    (model, own), (_, wanted), (_, other) = trained(steps, foreach=True), trained(steps), trained(steps)
    other.param_groups[0]["betas"] = 0.8, 0.999
    before = copy.deepcopy((model.state_dict(), own.state_dict()["state"], model.weight.grad))
    assert_computes(own.step, wanted.step)
    assert "['exp_avg'] after the call" in failure(other.step, wanted.step)
    assert ("model.weight after" if steps else "optimiser.state[0]") in failure(
        lambda *_: None, lambda model, optimiser: optimiser.step(), model, own
    )
    assert_computes(*[lambda _, optimiser: optimiser.step()] * 2, model, own)
    torch.testing.assert_close(
        (model.state_dict(), own.state_dict()["state"], model.weight.grad), before, rtol=0, atol=0
    )


def test_a_gradient_is_copied_judged_and_put_back():
    model, _ = trained(0)
    weights, before = list(model.parameters()), model.weight.grad.clone()

    def clip(limit):
        return lambda weights: nn.utils.clip_grad_norm_(weights, limit)

    def forgets(x):
        model.zero_grad()
        return model(x)

    assert_computes(clip(1), clip(1), weights)
    assert "weights[0].grad after the call" in failure(clip(2), clip(1), weights)
    assert_computes(forgets, forgets, randn(8, 32))
    assert "removed weight.grad" in failure(forgets, model, randn(8, 32))
    assert torch.equal(model.weight.grad, before)
    with pytest.raises(gemmguard.GemmGuardError, match="gradients are off"):
        assert_computes(*[lambda x: model(x).sum().backward()] * 2, randn(8, 32))


def test_the_kernel_gets_the_user_s_strides_offsets_and_aliases():
    whole, seen = randn(16, 96), []

    def kernel(a, b, c):
        seen.extend((each.stride(), each.storage_offset(), each.untyped_storage().data_ptr()) for each in (a, b, c))
        return a * b * c

    views = whole[:, 32:64], whole[:, 64:], whole[:1, :32].expand(16, 32)
    assert_computes(kernel, lambda a, b, c: a * b * c, *views)
    assert [each[:2] for each in seen] == [((96, 1), 32), ((96, 1), 64), ((0, 1), 0)]
    assert len({each[2] for each in seen} - {whole.data_ptr()}) == 1


@pytest.mark.parametrize("backward", [False, True])
def test_a_kernel_that_ignores_strides_fails(backward):
    def kernel(x):
        return x.detach().as_strided(x.shape, (32, 1)).sigmoid() + (x - x.detach())

    assert "result" in failure(kernel, torch.sigmoid, randn(16, 64, requires_grad=True)[:, :32], backward=backward)


def test_a_write_beside_a_view_fails():
    def kernel(x):
        x.as_strided((16, 33), (64, 1)).mul_(2)

    def reference(x):
        x.mul_(2)

    assert_computes(reference, reference, randn(16, 64)[:, :32])
    assert "wrote outside x" in failure(kernel, reference, randn(16, 64)[:, :32])


def test_a_kernel_that_is_wrong_only_where_its_arguments_overlap_fails():
    def reference(x, out):
        out.copy_(x * 2)

    def in_order(x, out):
        for row in range(len(x)):
            out[row] = x[row] * 2

    rows = randn(9, 16)
    assert_computes(in_order, reference, rows[:4], rows[4:8])
    assert_computes(reference, reference, rows[:8], rows[1:])
    assert "after the call" in failure(in_order, reference, rows[:8], rows[1:])


@dataclasses.dataclass
class Output:
    y: object


FORMS = {
    "a dataclass": Output,
    "a number": lambda y: y.sum().item(),
    "a float": lambda y: float(y.mean()),
    "a list": lambda y: y.tolist(),
    "an array": lambda y: y.numpy(),
    "an array in a dataclass": lambda y: {"out": Output(np.asarray(y))},
    "a count": lambda y: int((y > 1).sum()),
}


@pytest.mark.parametrize("form", FORMS)
def test_results_that_are_no_tensors_are_judged(form):
    def of(function):
        return lambda x: FORMS[form](function(x))

    x = randn(16, 64)
    assert_computes(of(lambda x: (x * 1.4426950408889634).exp2()), of(torch.exp), x / 2)
    assert "budget failed" in failure(of(lambda x: x.exp() * 1.1), of(torch.exp), x)


def test_what_cannot_be_judged_is_refused_by_name():
    x = randn(16, 64)
    with pytest.raises(gemmguard.GemmGuardError, match=r"computes result\[1\] outside PyTorch"):
        assert_computes(lambda x: (x * 2, 0.0), lambda x: (x * 2, x.sum().item() / 7), x)
    with pytest.raises(gemmguard.GemmGuardError, match=r"result\[1\] is a generator"):
        assert_computes(*[lambda x: (x * 2, (row for row in x))] * 2, x)
    assert "result[1] is b, not a" in failure(lambda x: (x * 2, "b"), lambda x: (x * 2, "a"), x)


@pytest.mark.parametrize("choose", [lambda x, ids: ids + 0, lambda x, ids: torch.where(x > 0, ids, -ids)])
def test_the_last_bit_of_a_large_integer_counts(choose):
    given = randn(64), torch.full((64,), 2**60 + 2)
    assert_computes(choose, choose, *given)
    assert "97" in failure(lambda x, ids: choose(x, ids) + 1, choose, *given)


def test_a_result_has_the_type_of_the_reference_or_of_the_mode():
    x = randn(16, 64)
    assert "result is a tensor of fp64, where the reference gives fp32" in failure(
        lambda x: x.exp().double(), torch.exp, x
    )
    assert "is a tensor of fp32, where the reference gives bf16" in failure(
        lambda x: x.float().exp(), torch.exp, x.to(BF16)
    )
    assert "is a tensor of fp16" in failure(lambda x: x.float().exp().half(), torch.exp, x.to(BF16))
    assert "holds real numbers, where the reference gives booleans" in failure(
        lambda x: (x > 0).float(), lambda x: x > 0, x
    )
    assert_computes(torch.exp, lambda x: x.double().exp(), x)
    assert_computes(torch.exp, lambda x: x.float().exp(), x.to(BF16))
    assert_computes(lambda x: x.float().exp(), torch.exp, x.to(BF16), mode="fp32")
    assert_computes(lambda x: x.argmax(-1).int(), lambda x: x.argmax(-1), x)


@pytest.mark.parametrize("shares_weights", [False, True])
def test_the_gradients_of_a_closure_s_parameters_are_judged(shares_weights):
    layer, x = nn.Linear(32, 16), randn(8, 32)
    twin = layer if shares_weights else copy.deepcopy(layer)

    def reference(x):
        return layer(x).tanh()

    assert_computes(lambda x: twin(x).tanh(), reference, x, backward=True)
    message = failure(lambda x: F.linear(x, twin.weight, twin.bias.detach()).tanh(), reference, x, backward=True)
    assert "gradient of layer.bias" in message
    assert "gradient of layer.weight" not in message
    assert layer.weight.grad is None


@pytest.mark.parametrize("shape", [(16,), (16, 64), (64, 256)])
def test_a_kernel_never_finds_the_answer_in_free_memory(shape):
    x = randn(shape)
    for _ in range(10):
        assert_computes(torch.exp, torch.exp, x)
        x.exp()
        failure(torch.empty_like, torch.exp, x)


def test_an_array_that_the_reference_borrows_is_not_wiped():
    table = np.ones(64, np.float32)
    assert_computes(lambda x: x + 1, lambda x: x + torch.from_numpy(table), randn(16, 64))
    assert (table == 1).all()


@pytest.mark.parametrize(
    ("dtype", "mode"),
    [(torch.float64, "fp64"), (torch.float32, "fp32"), (BF16, "bf16-out16"), (torch.half, "fp16-out16")],
)
def test_the_mode_follows_the_data(dtype, mode):
    a, b = randn(2, 32, 32, dtype=dtype)
    checks = [
        assert_computes(torch.matmul, torch.matmul, a, b),
        gemmguard.assert_matmul(a, b, a @ b),
        gemmguard.assert_formula("softmax", a, a.softmax(-1)),
    ]
    assert [each.message.split(", ")[1] for each in checks] == [mode] * 3
    assert f"times the typical {mode} error" in failure(lambda a, b: a @ b * 1.09, torch.matmul, a, b)


def test_float64_data_may_not_be_computed_in_float32():
    a, b = randn(2, 32, 32, dtype=torch.float64)
    assert "fp64" in failure(lambda a: a.float().sigmoid().double(), torch.sigmoid, a)
    with pytest.raises(AssertionError, match="declared fp64, ran"):
        gemmguard.assert_matmul(a, b, (a.float() @ b.float()).double())
    assert_computes(*[lambda a: a.float().square().sum(-1).double()] * 2, a)


@pytest.mark.parametrize("depth", [1, 16])
def test_narrow_data_does_not_let_a_kernel_round_what_the_reference_multiplies_in_float32(depth):
    positions, frequencies = 1000 * torch.rand(32, depth), torch.rand(depth, 64)

    def rotate(x, dtype=torch.float32):
        return x * (positions.to(dtype).float() @ frequencies / depth).cos().to(x.dtype)

    x = randn(32, 64).to(BF16)
    assert_computes(rotate, rotate, x)
    failure(lambda x: rotate(x, BF16), rotate, x)


def test_the_budget_of_narrow_data_counts_each_rounding_once():
    model, x = nn.Sequential(nn.Linear(64, 64), nn.Linear(64, 64)).to(BF16), randn(64, 64).to(BF16)
    by_data, by_casts = (assert_computes(model, model, x, mode=mode).figures["resolution"] for mode in (None, "fp32"))
    assert by_data == pytest.approx(by_casts, rel=0.1)
    assert "typical mixed bf16 and fp32 error" in failure(lambda x: model(x) * 1.09, model, x, mode="fp32")


def test_a_closure_that_leads_to_the_test_runner_is_quick_and_keeps_its_notes(request):
    notes = []

    def kernel(x):
        notes.append(request.node.name)
        return x.exp()

    assert_computes(kernel, torch.exp, randn(8, 16))
    assert notes
