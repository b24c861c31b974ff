import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

import gemmguard


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Transformer(nn.Module):
    def __init__(self, dropout=0.0):
        super().__init__()
        self.embedding = nn.Embedding(50, 64)
        layer = nn.TransformerEncoderLayer(64, 4, 160, dropout, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2)
        self.head = nn.Linear(64, 50)

    def forward(self, tokens):
        mask = nn.Transformer.generate_square_subsequent_mask(tokens.shape[1])
        return self.head(self.encoder(self.embedding(tokens), mask, is_causal=True))


def convolutional():
    return nn.Sequential(
        *(nn.Conv2d(3, 16, 5, 2, 2), nn.BatchNorm2d(16), nn.ReLU()),
        *(nn.Conv2d(16, 16, 3, padding=2, dilation=2, groups=16), nn.Conv2d(16, 24, 1, bias=False), nn.GELU()),
        *(nn.ConvTranspose2d(24, 8, 3, 2, 1, 1, groups=2), nn.Conv2d(8, 8, (3, 2), (3, 1), groups=2), nn.Flatten(2)),
        *(nn.Conv1d(8, 4, 4, 3, 1), nn.AdaptiveAvgPool1d(20), nn.Linear(20, 10)),
    )


def train(model, batch, steps=4):
    optimiser = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(steps):
        optimiser.zero_grad()
        output = model(batch).flatten(0, -2)
        F.cross_entropy(output, torch.arange(len(output)) % 10).backward()
        optimiser.step()


MODELS = {
    "transformer": lambda: (Transformer(), torch.randint(50, (3, 37))),
    "transformer with dropout": lambda: (Transformer(0.1), torch.randint(50, (3, 37))),
    "convolutional": lambda: (convolutional(), torch.randn(5, 3, 21, 26)),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("mode", ["fp32", "bf16-out16"])
def test_honest_training_passes_and_is_unchanged(name, mode):
    if (name, mode) == ("convolutional", "bf16-out16") and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        pytest.skip("on this processor PyTorch adds a convolution's gradients in BF16, which is a finding")
    model, batch = MODELS[name]()
    twin = copy.deepcopy(model)
    with torch.autocast("cpu", enabled=mode != "fp32", cache_enabled=False):
        torch.manual_seed(1)
        train(twin, batch)
        torch.manual_seed(1)
        with gemmguard.watch(model, mode=mode) as first:
            train(model, batch)
        assert all(torch.equal(own, other) for own, other in zip(model.parameters(), twin.parameters(), strict=True))
        with gemmguard.watch(model, mode=mode) as later:
            train(model, batch, 1)
    assert len(first.results) < 2 * len(later.results)
    layers = {name for name, each in model.named_modules() if isinstance(each, nn.Linear | nn.modules.conv._ConvNd)}
    assert layers | {f"{each} (backward)" for each in layers} <= {each.subject for each in first.results}
    # The gradient of a bias before a batch norm is zero but for its rounding errors. In BF16 those of its terms
    # are large enough to leave a sum that can be judged.
    cancels = (name, mode) == ("convolutional", "fp32")
    assert [each.partition(":")[0] for each in first.unseen] == ["0 (backward)"] * cancels
    assert first.coverage.multiply_adds + first.coverage.unchecked_multiply_adds == pytest.approx(1)
    assert later.coverage.multiply_adds == 1


def test_the_one_layer_under_autocast_is_named():
    model, batch = MODELS["transformer"]()
    layer = model.encoder.layers[1].linear2
    layer.forward = lambda x: torch.autocast("cpu")(nn.Linear.forward)(layer, x).float()
    with pytest.raises(AssertionError) as caught, gemmguard.watch(model) as watch:
        model(batch).sum().backward()
    assert str(caught.value).startswith("encoder.layers.1.linear2: declared fp32, ran bf16-out16")
    assert "under torch.autocast" in str(caught.value)
    assert "torch.autocast(device, enabled=False)" in str(caught.value)
    assert "NVIDIA" not in str(caught.value)
    failed = {each.subject for each in watch.results if each.status == "failed"}
    assert failed == {"encoder.layers.1.linear2", "encoder.layers.1.linear2 (backward)"}
    with gemmguard.watch(model, layers={"*.1.linear2": "bf16-out16"}):
        model(batch).sum().backward()


class SilentTf32(torch.utils._python_dispatch.TorchDispatchMode):
    """A stand-in for a card: it rounds the operands of one operator, beneath the watch."""

    def __init__(self, operator):
        super().__init__()
        self.operator = operator

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        def rounded(each):
            is_operand = isinstance(each, torch.Tensor) and each.dim() > 1
            return ((each.view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32) if is_operand else each

        return func(*map(rounded, args) if self.operator in func.__name__ else args, **kwargs or {})


@pytest.mark.parametrize(
    ("name", "operator", "subject", "count"),
    [
        ("transformer", "addmm", "encoder.layers.0.self_attn.out_proj", 1),
        ("transformer", "attention_for_cpu.", "encoder.layers.1.self_attn", 1),
        ("convolutional", "convolution.", "7", 1),
        ("convolutional", "convolution.", "6", 1),
        ("convolutional", "convolution_backward", "4 (backward)", 2),
        ("convolutional", "convolution_backward", "6 (backward)", 3),
    ],
)
def test_tf32_inside_an_operator_is_named(name, operator, subject, count):
    model, batch = MODELS[name]()
    with pytest.raises(AssertionError), SilentTf32(operator), gemmguard.watch(model) as watch:
        train(model, batch, 1)
    named = [each for each in watch.results if each.subject == subject and each.status == "failed"]
    assert [each.findings[0].partition(":")[0] for each in named] == ["declared fp32, ran tf32"] * count


def test_medium_is_caught_where_the_processor_has_bf16():
    layer, x = nn.Linear(256, 256), torch.randn(256, 256)
    exact = layer(x)
    torch.set_float32_matmul_precision("medium")
    try:
        if torch.allclose(layer(x), exact, atol=1e-4):
            pytest.skip("this processor has no BF16 instructions, so medium changes nothing")
        with pytest.raises(AssertionError, match="Linear: declared fp32, ran bf16"), gemmguard.watch(layer):
            layer(x)
    finally:
        torch.set_float32_matmul_precision("highest")


def test_a_layer_is_judged_again_after_a_switch_is_flipped():
    layer, x = nn.Linear(64, 64), torch.randn(32, 64)
    try:
        with pytest.raises(AssertionError, match="ran tf32"), SilentTf32("nothing") as card, gemmguard.watch(layer):
            layer(x)
            torch.set_float32_matmul_precision("high")
            card.operator = "addmm"
            layer(x)
    finally:
        torch.set_float32_matmul_precision("highest")


def test_inference_mode_and_other_spellings_of_a_product():
    a, b = torch.randn(4, 30, 70), torch.randn(4, 70, 9)
    with torch.inference_mode(), gemmguard.watch() as watch:
        torch.einsum("bij,bjk->bik", a, b)
        F.linear(a, b[0].T, b[0, 0])
        torch.baddbmm(b[:, :1], a, b, alpha=0.3, beta=2)
        a[0, :, :9].clone().addmm_(a[1], b[1])
        a[0] @ b[0, :, 0]
        a[0, 0] @ a[1, 1]
        F.scaled_dot_product_attention(a[None], a[None, :2], a[None, 2:], enable_gqa=True)
        torch._int_mm(a[0].to(torch.int8), b[0].to(torch.int8))
        codes = a[0, :16, :64].to(torch.float8_e4m3fn).contiguous()
        torch._scaled_mm(codes, codes.T, a[0, 0, 0], a[0, 0, 1], out_dtype=torch.float32)
    assert [each.status for each in watch.results] == ["passed"] * 9
    assert not watch.unseen


def test_a_block_in_which_nothing_was_checked_does_not_pass_and_says_why():
    layer, x = nn.TransformerEncoderLayer(32, 4, batch_first=True).eval(), torch.randn(2, 5, 32)
    message = r"(?s)nothing was checked.*_transformer_encoder_layer_fwd is a fused operator"
    with pytest.raises(AssertionError, match=message), torch.no_grad(), gemmguard.watch(layer):
        layer(x)
    with pytest.raises(AssertionError, match="nothing was checked"), gemmguard.watch(layer):
        pass
    with pytest.raises(ZeroDivisionError), gemmguard.watch(layer):
        raise ZeroDivisionError
    with pytest.raises(gemmguard.GemmGuardError, match="unknown mode"), gemmguard.watch(layer, mode="fp33"):
        pass


@torch.library.custom_op("gemmguard_tests::project", mutates_args=())
def project(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return x @ weight


def test_a_custom_operator_is_listed_and_must_not_do_most_of_the_work():
    x, small, large = torch.randn(8, 32), torch.randn(32, 4), torch.randn(32, 64)
    with gemmguard.watch() as watch:
        project(x, small), x @ large
    assert "gemmguard_tests::project is a custom operator" in watch.unseen[0]
    assert str(watch).endswith("Judged: 94% of the multiply-adds, and 50% of the operators that round.")
    with pytest.raises(AssertionError, match="most of this block's work was not checked"), gemmguard.watch():
        project(x, large), x @ small


class CoarseSteps(torch.utils._python_dispatch.TorchDispatchMode):
    """A stand-in for a kernel that takes and gives float32, and keeps 11 bits."""

    def __init__(self, operator):
        super().__init__()
        self.operator = operator

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        if func.__name__.partition(".")[0] == self.operator and args[0].is_floating_point():
            first = result[0] if isinstance(result, tuple) else result
            first.copy_(((first.view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32))
        return result


@pytest.mark.parametrize(
    "operator",
    [
        "native_layer_norm",
        "native_layer_norm_backward",
        "_log_softmax",
        "sum",
        "sqrt",
        "_scaled_dot_product_flash_attention_for_cpu_backward",
    ],
)
def test_a_coarse_kernel_behind_float32_is_found(operator):
    model, batch = MODELS["transformer"]()
    with pytest.raises(AssertionError), CoarseSteps(operator), gemmguard.watch(model) as watch:
        train(model, batch, 1)
    assert {each.facts["shape"].partition(":")[0] for each in watch.results if each.status == "failed"} == {operator}


def test_compiled_regions_stay_compiled_and_are_owned_up_to():
    graphs = []
    model = nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 8))
    model[1] = torch.compile(model[1], backend=lambda graph, _: graphs.append(graph) or graph.forward)
    with gemmguard.watch(model) as watch:
        model(torch.randn(4, 8))
    torch._dynamo.utils.counters.clear()
    assert graphs
    assert watch.unseen == ["compiled regions: torch.compile is in use, and what it fuses cannot be seen"]


def test_each_layer_gets_advice_on_its_own_data():
    model = nn.Sequential(nn.Linear(256, 64), nn.Linear(64, 300))
    x = torch.randn(300, 256)
    x[171, 5] = 1e7
    with gemmguard.watch(model, bits=10, gpu="a100") as watch:
        model(x).sum().backward()
        model[1](torch.randn(300, 64))
    assert {layer: advice.recommended for layer, advice in watch.advice.items()} == {"0": "tf32", "1": "tf32"}
    assert "0: tf32, with 11." in str(watch)
    assert gemmguard.advise(x[:100], model[0].weight, linear=True, bits=10, gpu="a100").recommended == "fp16"
    assert gemmguard.advise(x, x.T, bits=40, modes=["fp32", "bf16"]).recommended is None
    assert [each["mode"] for each in gemmguard.advise(x, x.T, bits=5, modes="fp32,bf16").modes] == ["bf16", "fp32"]


class NoisyConvolution(TorchDispatchMode):
    def __init__(self, noise):
        super().__init__()
        self.noise = noise

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        is_convolution = func is torch.ops.aten.convolution.default
        return result + self.noise * result.std() * torch.randn_like(result) if is_convolution else result


class WinogradConvolution(torch.utils._python_dispatch.TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func is not torch.ops.aten.convolution.default:
            return func(*args, **(kwargs or {}))
        return torch._nnpack_spatial_convolution(args[0], args[1], args[2], args[4], args[3])


def test_a_convolution_may_lose_what_winograd_does_where_its_errors_are_winograd_s():
    torch.manual_seed(0)
    model, x = nn.Conv2d(16, 8, 3, bias=False), torch.randn(2, 16, 14, 14)
    with pytest.raises(AssertionError, match="those of the sample"), NoisyConvolution(3e-6), gemmguard.watch(model):
        model(x)
    strided = nn.Conv2d(16, 8, 1, stride=2, bias=False)
    with pytest.raises(AssertionError), NoisyConvolution(1e-6), gemmguard.watch(strided):
        strided(x)
    if not torch.backends.nnpack.is_available():
        pytest.skip("this PyTorch has no NNPACK, whose convolution is Winograd's")
    with torch.no_grad(), WinogradConvolution(), gemmguard.watch(model) as watch:
        model(x)
    assert "algorithm=winograd" in watch.results[0].message


def test_a_model_that_runs_on_nan_fails_and_its_first_such_layer_is_named():
    model = nn.Sequential(nn.Linear(16, 16), nn.Linear(16, 16), nn.Linear(16, 16))
    with torch.no_grad():
        model[1].weight[3, 3] = torch.nan
    with pytest.raises(AssertionError, match=r"^1 is the first layer that is not finite"), gemmguard.watch(model):
        model(torch.randn(8, 16))


def test_a_pattern_that_matches_no_layer_is_a_warning():
    model = nn.Sequential(nn.Linear(64, 8))
    with pytest.warns(UserWarning, match="matches 'upp'"), gemmguard.watch(model, layers={"upp": "tf32"}):
        model(torch.randn(8, 64))
