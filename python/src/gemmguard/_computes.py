"""Holds any function to a plain PyTorch reference, which is traced into a formula."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._pytree import keystr, tree_flatten_with_path, tree_map_only

from ._arrays import circumstances, to_raw
from ._layer_names import LayerNames
from ._program import Program, Tensor
from ._results import GemmGuardError
from ._samples import is_plain
from ._tracer import Tracer, tensors_in, unfused
from ._wire import Fields, Raw

Function = Callable[..., Any]


def _named(prefix: str, nested: Any) -> dict[str, Tensor]:
    leaves = tree_flatten_with_path(nested)[0]
    return {prefix + keystr(path): leaf for path, leaf in leaves if isinstance(leaf, Tensor)}


def _module(function: Function) -> torch.nn.Module | None:
    owner = getattr(function, "__self__", function)
    return owner if isinstance(owner, torch.nn.Module) else None


def _parameters(function: Function) -> dict[str, Tensor]:
    module = _module(function)
    return (
        {name.replace("_orig_mod.", ""): each for name, each in module.named_parameters()} if module is not None else {}
    )


def _input_names(reference: Function, count: int) -> list[str]:
    try:
        listed = inspect.signature(getattr(reference, "forward", reference)).parameters.values()
    except (TypeError, ValueError):
        listed = {}.values()
    names = [each.name for each in listed if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return [names[at] if at < len(names) else f"input {at}" for at in range(count)]


@contextlib.contextmanager
def _undone(function: Function, inputs: list[Tensor]) -> Iterator[None]:
    """Puts back the random state, and any parameter or buffer that the function changes."""
    module = _module(function)
    state = [*module.parameters(), *module.buffers()] if module is not None else []
    saved = [each.detach().clone() for each in state]
    with torch.random.fork_rng(sorted({each.device.index for each in (*inputs, *state) if each.is_cuda})):
        try:
            yield
        finally:
            for each, before in zip(state, saved, strict=True):
                if not torch.equal(each, before):
                    each.data.copy_(before)


class _Run:
    """One call on copies of the inputs, with the gradients of those that require one."""

    def __init__(self, names: list[str], args: Any, kwargs: Fields, backward: bool) -> None:
        copies: dict[int, Tensor] = {}

        def copy(given: Tensor) -> Tensor:
            return copies.setdefault(id(given), given.detach().clone().requires_grad_(backward and given.requires_grad))

        self.args, self.kwargs = tree_map_only(Tensor, copy, (args, kwargs))
        self.inputs: dict[str, Tensor] = {}
        for name, given in (*zip(names, self.args, strict=True), *self.kwargs.items()):
            self.inputs.update(_named(name, given))
        self._backward = backward

    def outputs(self, function: Function) -> dict[str, Tensor]:
        with torch.set_grad_enabled(self._backward):
            # A leaf may not be changed in place, and a copy of it may.
            args, kwargs = tree_map_only(
                Tensor, lambda x: x.clone() if x.requires_grad else x, (self.args, self.kwargs)
            )
            return _named("result", function(*args, **kwargs))

    @staticmethod
    def gradients(outputs: list[Tensor], upstream: list[Tensor | None], leaves: dict[str, Tensor]) -> dict[str, Tensor]:
        pairs = [(y, seed) for y, seed in zip(outputs, upstream, strict=True) if seed is not None and y.requires_grad]
        found: Any = [None] * len(leaves)
        if pairs:
            seeds = [seed.to(y.device, y.dtype, copy=True) for y, seed in pairs]
            found = torch.autograd.grad([y for y, _ in pairs], list(leaves.values()), seeds, allow_unused=True)
        return {
            f"gradient of {name}": torch.zeros_like(leaf) if gradient is None else gradient
            for (name, leaf), gradient in zip(leaves.items(), found, strict=True)
        }


def _counterparts(kernel: Function, wanted: dict[str, Tensor]) -> dict[str, Tensor]:
    """The kernel's parameters: by name, or else in order. A plain function must use the reference's own."""
    own = _parameters(kernel)
    if not own or wanted.keys() <= own.keys():
        return {name: own.get(name, each) for name, each in wanted.items()}
    trained = [each for each in own.values() if each.requires_grad]
    if [each.shape for each in trained] != [each.shape for each in wanted.values()]:
        missing = next(name for name in wanted if name not in own)
        raise GemmGuardError(
            f"the kernel has no parameter {missing}, nor parameters of the same shapes in the same order"
        )
    return dict(zip(wanted, trained, strict=True))


def _require_alike(expected: dict[str, Tensor], got: dict[str, Tensor]) -> None:
    __tracebackhide__ = True
    shapes = [[tuple(each.shape) for each in side.values()] for side in (expected, got)]
    if shapes[0] != shapes[1]:
        raise AssertionError(f"the reference gives tensors of the shapes {shapes[0]}, and the kernel {shapes[1]}")


def request(
    kernel: Function, reference: Function, args: Any, kwargs: Fields, backward: bool
) -> tuple[Fields, list[Raw]]:
    __tracebackhide__ = True
    if not all(map(is_plain, tensors_in(args, kwargs))):
        raise GemmGuardError("sparse, nested, meta and subclassed tensors are not covered")
    names, module, program = _input_names(reference, len(args)), _module(reference), Program()
    traced, run = _Run(names, args, kwargs, backward), _Run(names, args, kwargs, backward)
    state = {**_parameters(reference), **dict(module.named_buffers() if module is not None else ())}
    program.names.update({each.untyped_storage(): name for name, each in {**state, **traced.inputs}.items()})
    trained = {name: each for name, each in _parameters(reference).items() if backward and each.requires_grad}
    wanted = [name for name, each in traced.inputs.items() if each.requires_grad]
    if backward and not (wanted or trained):
        raise GemmGuardError("backward=True needs an input or a parameter that requires a gradient")

    with contextlib.closing(LayerNames(module)) as layers, _undone(reference, tensors_in(args, kwargs)), unfused():
        tracer = Tracer(program, layers.place, recomputes=backward)
        for each in traced.inputs.values():
            program.read(each)
        with tracer:
            expected = traced.outputs(reference)
        generator = torch.Generator().manual_seed(0)
        upstream = [
            torch.randn(y.shape, generator=generator).to(y.device, y.dtype) if y.requires_grad else None
            for y in expected.values()
        ]
        if backward:
            leaves = {name: traced.inputs[name] for name in wanted} | trained
            with tracer:
                expected |= traced.gradients(list(expected.values()), upstream, leaves)
        if backward and tracer.has_softmax:
            # The forward pass has no need of the backward one's looser softmax.
            forward = _Run(names, args, kwargs, backward)
            with Tracer(program, layers.place):
                expected |= forward.outputs(reference)
        roles = {name: program.result(each, name) for name, each in expected.items() if each.numel()}

    with _undone(kernel, tensors_in(args, kwargs)):
        got = run.outputs(kernel)
        # Two mappings may list the same keys in another order.
        got = {name: got[name] for name in expected if name in got} if got.keys() <= expected.keys() else got
        _require_alike(dict(list(expected.items())[: len(upstream)]), got)
        if backward:
            leaves = {name: run.inputs[name] for name in wanted} | _counterparts(kernel, trained)
            got |= run.gradients(list(got.values()), upstream, leaves)
        pairs = [
            (roles[name], y, own) for (name, y), own in zip(expected.items(), got.values(), strict=True) if y.numel()
        ]
        results = [to_raw(role, own) for role, _, own in pairs]
    if not results or not program.inputs:
        raise GemmGuardError("the reference must take a tensor and give one, neither of them empty")
    operation = getattr(reference, "__name__", type(reference).__name__).strip("<>")
    as_declared = {role: True for role, y, own in pairs if own.itemsize >= y.itemsize}
    fields, tensors = program.request(operation, results)
    return {**fields, **circumstances(pairs[0][2]), "asDeclared": as_declared}, tensors
