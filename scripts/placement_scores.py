"""Plants faults in PyTorch and ONNX models, and counts how often a failure names the module or node that has it.

python scripts/placement_scores.py SEED FAULTS_OF_EACH_FORMAT
"""

import collections
import copy
import itertools
import random
import re
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
import transformers
from torch import nn

import gemmguard

SMALL = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 96}
TEXT = {**SMALL, "vocab_size": 100, "initializer_range": 0.1, "attn_implementation": "eager"}


class Family(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.inner = transformers.AutoModel.from_config(config).eval()
        for each in self.parameters():
            each.data += 0.1 * torch.randn_like(each) * (each.dim() == 1)

    def forward(self, x: torch.Tensor) -> Any:
        return self.inner(x).last_hidden_state


def families() -> dict[str, tuple[Family, torch.Tensor]]:
    tokens, images = torch.randint(100, (2, 24)), torch.randn(2, 3, 32, 32)
    sizes = {"embedding_size": 16, "hidden_sizes": [16, 32], "depths": [1, 2]}
    return {
        "Llama": (Family(transformers.LlamaConfig(**TEXT, use_cache=False)), tokens),
        "BERT": (Family(transformers.BertConfig(**TEXT)), tokens),
        "ViT": (Family(transformers.ViTConfig(**SMALL, image_size=32, patch_size=8, initializer_range=0.1)), images),
        "ResNet": (Family(transformers.ResNetConfig(**sizes)), images),
    }


def changing_result(change: Callable[[torch.Tensor], torch.Tensor]) -> Callable[[nn.Module], object]:
    def hook(_: nn.Module, __: Any, y: Any) -> Any:
        return (change(y[0]), *y[1:]) if isinstance(y, tuple) else change(y) if isinstance(y, torch.Tensor) else y

    return lambda module: module.register_forward_hook(hook)


def changing_weight(change: Callable[[torch.Tensor], torch.Tensor]) -> Callable[[nn.Module], object]:
    return lambda module: setattr(module.weight, "data", change(module.weight.data))


def in_codes(values: torch.Tensor, largest: int) -> torch.Tensor:
    step = values.abs().max() / largest
    return (values / step).round() * step


def has_weight(module: nn.Module) -> bool:
    return isinstance(getattr(module, "weight", None), torch.Tensor)


def computes(module: nn.Module) -> bool:
    return not isinstance(module, nn.ModuleList | nn.Dropout | nn.Identity)


MODULE_FAULTS: dict[str, tuple[Callable[[nn.Module], bool], Callable[[nn.Module], object]]] = {
    "two rows of a weight swapped": (has_weight, changing_weight(lambda w: torch.cat([w[1:2], w[:1], w[2:]]))),
    "a weight in 6 bits": (has_weight, changing_weight(lambda w: in_codes(w, 31))),
    "small weights pruned": (has_weight, changing_weight(lambda w: w * (w.abs() > w.abs().mean() / 2))),
    "a weight rolled by one": (has_weight, changing_weight(lambda w: w.roll(1, -1))),
    "the last line repeated": (computes, changing_result(lambda y: torch.cat([y[..., :-1, :], y[..., -2:-1, :]], -2))),
    "large values clipped": (computes, changing_result(lambda y: y.clamp(max=float(y.detach().max()) * 0.7))),
    "a result in 7 bits": (computes, changing_result(lambda y: in_codes(y, 63))),
    "a leak between batch entries": (computes, changing_result(lambda y: y + 0.03 * y.flip(0))),
    "a scale that drifts along a row": (
        computes,
        changing_result(lambda y: y * (1 + torch.arange(y.shape[-1]) / 400).to(y.dtype)),
    ),
    "an input smoothed": (
        lambda module: isinstance(module, nn.Linear | nn.Conv2d | nn.LayerNorm),
        lambda module: module.register_forward_pre_hook(lambda _, x: (x[0].lerp(x[0].roll(1, -2), 0.05),)),
    ),
}


def after(graph: Any, node: Any, operator: str, *constants: float) -> None:
    names = [f"{node.name} constant {at}" for at in range(len(constants))]
    graph.initializer.extend(
        onnx.numpy_helper.from_array(np.float32(each), name) for each, name in zip(constants, names, strict=True)
    )
    result, node.output[0] = node.output[0], f"{node.output[0]} before"
    graph.node.insert(
        list(graph.node).index(node) + 1, onnx.helper.make_node(operator, [node.output[0], *names], [result])
    )


def becoming(operator: str) -> Callable[[Any, Any], None]:
    return lambda _, node: setattr(node, "op_type", operator)


def with_weight(change: Callable[[Any], Any], graph: Any, node: Any) -> None:
    for weight in [each for each in graph.initializer if each.name == node.input[1]]:
        node.input[1] += " changed"
        graph.initializer.append(
            onnx.numpy_helper.from_array(change(onnx.numpy_helper.to_array(weight)), node.input[1])
        )


def with_attribute(name: str, value: Any, _: Any, node: Any) -> None:
    for each in [each for each in node.attribute if each.name == name]:
        node.attribute.remove(each)
    node.attribute.append(onnx.helper.make_attribute(name, value))


WEIGHTED, ANY = (
    {"MatMul", "Conv", "LayerNormalization"},
    {"MatMul", "Conv", "Add", "Mul", "Softmax", "LayerNormalization"},
)
NODE_FAULTS: dict[str, tuple[set[str], Callable[[Any, Any], None]]] = {
    "a sum that subtracts": ({"Add"}, becoming("Sub")),
    "another activation": ({"Erf", "Sigmoid", "Relu"}, becoming("Softsign")),
    "a softmax over the queries": ({"Softmax"}, partial(with_attribute, "axis", -2)),
    "padding on one side": ({"MaxPool"}, partial(with_attribute, "pads", [2, 2, 0, 0])),
    "a weight rolled by one": (WEIGHTED, partial(with_weight, lambda w: np.roll(w, 1, 0))),
    "small weights pruned": (WEIGHTED, partial(with_weight, lambda w: w * (abs(w) > abs(w).mean() / 20))),
    "one weight lost": (WEIGHTED, partial(with_weight, lambda w: w * (w != w.flat[5]))),
    "large values clipped": (ANY, lambda graph, node: after(graph, node, "Min", 0.3)),
    "a small offset": (ANY, lambda graph, node: after(graph, node, "Add", 1e-3)),
    "a scale that is 0.1% off": (ANY, lambda graph, node: after(graph, node, "Mul", 1.001)),
}

Trial = tuple[str, str, str, Callable[[], object]]


def module_trials(dtype: torch.dtype, choice: random.Random) -> Iterator[Trial]:
    pairs = list(itertools.product(families().items(), MODULE_FAULTS.items()))
    for (family, (model, x)), (fault, (fits, plant)) in itertools.cycle(pairs):
        reference = copy.deepcopy(model).to(dtype)
        kernel = copy.deepcopy(reference)
        name, module = choice.choice(
            [(name, each) for name, each in kernel.named_modules() if "." in name and fits(each)]
        )
        plant(module)
        given = x.to(dtype) if x.is_floating_point() else x
        if torch.equal(kernel(given), reference(given)):
            continue
        yield (
            f"PyTorch {dtype}",
            f"{family}, {fault}",
            name,
            partial(gemmguard.assert_computes, kernel, reference, given),
        )


def run(plant: Callable[[Any, Any], None], name: str, file: str, inputs: Mapping[str, Any]) -> Any:
    model = onnx.load(file)
    plant(model.graph, next(each for each in model.graph.node if each.name == name))
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, dict(inputs))


def node_trials(folder: str, choice: random.Random) -> Iterator[Trial]:
    models = families()
    for family, (model, x) in models.items():
        options = {"input_names": ["x"], "opset_version": 18, "verbose": False, "external_data": False}
        torch.onnx.export(model, (x,), f"{folder}/{family}.onnx", dynamo=family == "Llama", **options)
    for (family, (_, x)), (fault, (operators, plant)) in itertools.cycle(
        itertools.product(models.items(), NODE_FAULTS.items())
    ):
        graph = onnx.shape_inference.infer_shapes(onnx.load(f"{folder}/{family}.onnx")).graph
        real = {each.name for each in graph.value_info if each.type.tensor_type.elem_type == onnx.TensorProto.FLOAT}
        names = [each.name for each in graph.node if each.op_type in operators and each.output[0] in real]
        if names:
            name = choice.choice(names)
            check = partial(
                gemmguard.assert_onnx, f"{folder}/{family}.onnx", {"x": x.numpy()}, partial(run, plant, name)
            )
            yield "ONNX float32", f"{family}, {fault}", name, check


def outcome(place: str, check: Callable[[], object]) -> tuple[str, list[str]]:
    """With each cause that the message names."""
    try:
        check()
    except gemmguard.Undecided:
        return "undecided", []
    except AssertionError as failure:
        named = re.search(r"own inputs is '?([^':]+)", str(failure))
        causes = list(dict.fromkeys(re.findall(r"It looks like (.*?): \w+ \w* ?explains", str(failure))))
        return "not placed" if not named else "placed" if named[1] == place else f"misplaced in {named[1]}", causes
    return "passed", []


def main() -> None:
    warnings.simplefilter("ignore")
    onnxruntime.set_default_logger_severity(3)
    seed, count = int(sys.argv[1]), int(sys.argv[2])
    torch.manual_seed(seed)
    choice, counts = random.Random(seed), collections.Counter[tuple[str, str]]()
    with tempfile.TemporaryDirectory() as folder:
        for trials in (
            *(module_trials(each, choice) for each in (torch.float32, torch.bfloat16)),
            node_trials(folder, choice),
        ):
            for group, fault, place, check in itertools.islice(trials, count):
                found, causes = outcome(place, check)
                counts[group, found.partition(" in ")[0]] += 1
                if found != "placed" or causes:
                    print(f"{group}, {fault} in {place}: {found} {causes}", flush=True)
    for (group, found), number in sorted(counts.items()):
        print(f"-- {group}: {found} {number}")


if __name__ == "__main__":
    main()
