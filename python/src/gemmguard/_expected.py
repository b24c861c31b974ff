"""What a plain PyTorch reference gives, writes and leaves alone, as a formula's results."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator
from numbers import Number
from typing import Any

import numpy as np
import torch

from ._arguments import Arguments
from ._call_tracer import CallTracer, Exits
from ._holdings import Holdings, module_of
from ._layer_names import LayerNames
from ._masks import Masks
from ._nested import is_numbers
from ._program import Program
from ._results import GemmGuardError
from ._storages import Layout, Tensor, wipe_unused
from ._tracer import tensors_in, unfused

Function = Callable[..., Any]


@dataclasses.dataclass
class Value:
    """One value that a kernel must give too. It holds none of the reference's real tensors."""

    shape: tuple[int, ...]
    dtype: torch.dtype | None
    # Its value in the formula, if it has one.
    formula: str | None = None
    # What the reference's own run gave, for what is no tensor of real numbers.
    plain: Any = None
    # Of a tensor that is written in part: which elements, and for each axis the places that have any.
    written: Tensor | None = None
    part: list[list[int]] = dataclasses.field(default_factory=list)
    # The elements that mean anything, if not all do.
    judged: Tensor | None = None
    # The gradient that a backward pass starts from.
    seed: Tensor | None = None


def as_array(name: str, leaf: Any) -> Any:
    if isinstance(leaf, Number | str | bytes) or is_numbers(leaf) or hasattr(leaf, "__array__"):
        return np.array(leaf)
    raise GemmGuardError(f"{name} is a {type(leaf).__name__}, which cannot be judged; leave it out, or give a tensor")


def gradient_leaves(outputs: Iterable[Tensor]) -> list[Tensor]:
    nodes: dict[Any, None] = {}
    found, waiting = [], [torch.autograd.graph.get_gradient_edge(y).node for y in outputs if y.requires_grad]
    while waiting:
        node: Any = waiting.pop()
        if node is not None and node not in nodes:
            nodes[node] = None
            found += [node.variable] if hasattr(node, "variable") else []
            waiting += [each for each, _ in node.next_functions]
    return found


def gradients(
    seeded: list[tuple[Tensor, Tensor]], leaves: dict[str, Tensor], retain_graph: bool = False
) -> dict[str, Tensor]:
    pairs = [(y, seed.to(y.device, y.dtype, copy=True)) for y, seed in seeded if y.requires_grad]
    wanted = {name: leaf for name, leaf in leaves.items() if leaf.requires_grad}
    found: dict[str, Any] = {}
    if pairs and wanted:
        outputs, seeds = zip(*pairs, strict=True)
        each = torch.autograd.grad(outputs, list(wanted.values()), seeds, retain_graph, allow_unused=True)
        found = dict(zip(wanted, each, strict=True))
    return {name: torch.zeros_like(leaf) if found.get(name) is None else found[name] for name, leaf in leaves.items()}


@contextlib.contextmanager
def same_random_state(tensors: Iterable[Any]) -> Iterator[None]:
    with torch.random.fork_rng(sorted({each.device.index for each in tensors_in(list(tensors)) if each.is_cuda})):
        yield


def is_same(before: Any, after: Any) -> bool:
    """For what is no tensor."""
    if isinstance(before, np.ndarray) or isinstance(after, np.ndarray):
        return np.shape(before) == np.shape(after) and np.asarray(before).tobytes() == np.asarray(after).tobytes()
    return before is after or (not isinstance(before, Tensor) and not isinstance(after, Tensor) and before == after)


class Expected:
    """Traces the reference, and then leaves nothing of its results in free memory."""

    def __init__(
        self, reference: Function, copies: Callable[[], Arguments], backward: bool, program: Program, masks: Masks
    ) -> None:
        self._masks = masks
        self.returned: dict[str, Value] = {}
        self.written_arguments: dict[str, Value] = {}
        self.written_held: dict[str, Value] = {}
        self.argument_gradients: dict[str, Value] = {}
        self.held_gradients: dict[str, Value] = {}
        self.removed: set[str] = set()
        self.paths: dict[str, str] = {}
        self.data_types: set[torch.dtype] = set()
        self._reference, self._program, self._backward = reference, program, backward
        self._scrap: set[Any] = set()
        self._exits = Exits(program)
        module = module_of(reference)
        if module is not None and any(map(torch.nn.parameter.is_lazy, module.parameters())):
            raise GemmGuardError("the reference has lazy parameters; call it once first, so that they have values")
        with contextlib.closing(LayerNames(module_of(reference))) as self._layers, unfused():
            has_softmax = self._trace(copies())
            if backward and has_softmax:
                self._trace_forward_again(copies())
        self.has_untraced_numbers = self._exits.has_real
        wipe_unused(self._scrap)

    @contextlib.contextmanager
    def _traced(self, arguments: Arguments, recomputes: bool) -> Iterator[CallTracer]:
        """Afterwards, all that the reference holds is as it was."""
        tracer = CallTracer(self._program, self._layers.place, recomputes, self._scrap)
        own = tensors_in(arguments.values())
        with self.holdings.put_back(), same_random_state([*own, *self.holdings.tensors().values()]):
            try:
                yield tracer
            finally:
                tracer.overwritten.restore()
                self._program.forget(tracer.overwritten.bytes)

    def _trace(self, arguments: Arguments) -> bool:
        self.holdings = Holdings(self._reference)
        before = {
            name: each.copy() if isinstance(each, np.ndarray) else each for name, each in arguments.values().items()
        }
        named = self.holdings.tensors() | {name: each for name, each in before.items() if isinstance(each, Tensor)}
        self._program.names.update({each.untyped_storage(): name for name, each in named.items()})
        layouts = {id(each): _place(each) for each in tensors_in(before, self.holdings.tensors())}
        for each in tensors_in(arguments.named()):
            self._program.read(each)

        with self._traced(arguments, self._backward) as tracer:
            with tracer, self._exits:
                returned = arguments.call(self._reference)
            self._hold_what_was_met(tracer, tensors_in(before))
            written = functools.partial(self._written, tracer, layouts)
            self.returned = {name: self._value(name, each) for name, each in returned.items()}
            outputs = [(returned[name], value) for name, value in self.returned.items()]
            for name, given in self.returned.items():
                given.judged = self._masks.of(name, given.shape)
            for name, now in arguments.values().items():
                if value := written(name, before.get(name), now):
                    self.written_arguments[name] = value
                    outputs.append((now, value))
            self.removed = before.keys() - arguments.values().keys()
            self._find_written_holdings(written)
            if self._backward:
                self._trace_backward(tracer, arguments, outputs)
            self._find_data_types(tracer, tensors_in(before))
        self.read = [
            name
            for name, each in self.holdings.held.items()
            if each.is_registered or each.tensor.untyped_storage() in tracer.met
        ]
        return tracer.has_softmax

    def _trace_forward_again(self, arguments: Arguments) -> None:
        """A trace for gradients lets each softmax be recomputed, which is looser. Forward results get a plain trace."""
        with self._traced(arguments, False) as tracer:
            with tracer, self._exits:
                returned = arguments.call(self._reference)
            for name, each in returned.items():
                self.returned[name].formula = self._value(name, each).formula

    def _hold_what_was_met(self, tracer: CallTracer, arguments: list[Tensor]) -> None:
        known = {each.untyped_storage() for each in (*arguments, *self.holdings.tensors().values())}
        for storage, layout in list(tracer.met.items()):
            if storage not in known:
                self.holdings.add_nameless(layout.on(storage))

    def _find_written_holdings(self, written: Callable[[str, Any, Any], Value | None]) -> None:
        before = self.holdings.held
        after = self.holdings.held_now()
        self.paths = {name: each.path for name, each in (before | after).items()}
        self.removed |= before.keys() - after.keys()
        for name, now in after.items():
            if value := written(name, before[name].tensor if name in before else None, now.tensor):
                self.written_held[name] = value

    def _value(self, name: str, leaf: Any) -> Value:
        if isinstance(leaf, Tensor):
            plain = None if leaf.is_floating_point() else leaf.detach().cpu().numpy().copy()
            return Value(
                tuple(leaf.shape), leaf.dtype, self._program.read_result(leaf) if leaf.numel() else None, plain
            )
        array = as_array(name, leaf)
        source = self._exits.source_of(array) if array.dtype.kind in "fiub" and array.size else None
        return Value(array.shape, source[1], source[0], array) if source else Value(array.shape, None, None, array)

    def _written(self, tracer: CallTracer, layouts: dict[int, Any], name: str, before: Any, now: Any) -> Value | None:
        if not isinstance(now, Tensor):
            return None if now is None or is_same(before, now) else self._value(name, now)
        if now is not before or layouts.get(id(now), _place(now)) != _place(now):
            return self._value(name, now)
        mask = tracer.written(now)
        if mask is None:
            return None
        value = self._value(name, now)
        if not mask.all():
            # The elements that were left alone must be the same, and would only thin out the errors of the others.
            value.written = mask
            for axis in range(mask.dim()):
                places = mask.movedim(axis, 0).reshape(mask.shape[axis], -1).any(1).nonzero().flatten().tolist()
                value.part.append(places)
                if len(places) < mask.shape[axis]:
                    value.formula = self._program("Gather", value.formula, places, axis=axis)
        return value

    def _trace_backward(self, tracer: CallTracer, arguments: Arguments, outputs: list[tuple[Any, Value]]) -> None:
        generator, seeded = torch.Generator().manual_seed(0), []
        for y, value in outputs:
            if isinstance(y, Tensor) and y.requires_grad:
                seed = torch.randn(y.shape, generator=generator)
                value.seed = (seed if value.judged is None else seed * value.judged).to(y.device, y.dtype)
                seeded.append((y, value.seed))
        trained = self._trained(gradient_leaves(y for y, _ in seeded), arguments)
        if not (arguments.leaves or trained):
            raise GemmGuardError("backward=True needs a result that has a gradient, of an input or a parameter")
        leaves = {f"{at}": leaf for at, leaf in enumerate((*arguments.leaves.values(), *trained.values()))}
        with tracer:
            # A closure may hold a value whose graph the kernel needs too.
            found = iter(gradients(seeded, leaves, retain_graph=True).values())
        self.argument_gradients = {name: self._value(name, next(found)) for name in arguments.leaves}
        self.held_gradients = {name: self._value(name, next(found)) for name in trained}

    def _trained(self, reached: list[Tensor], arguments: Arguments) -> dict[str, Tensor]:
        """Each parameter of a module, and each other tensor that the results depend on."""
        known = {id(each) for each in (*arguments.leaves.values(), *self.holdings.tensors().values())}
        for leaf in reached:
            if id(leaf) not in known:
                self.holdings.add_nameless(leaf)
        module = module_of(self._reference)
        wanted = {id(each) for each in (*reached, *(module.parameters() if module is not None else ()))}
        return {
            name: each for name, each in self.holdings.tensors().items() if id(each) in wanted and each.requires_grad
        }

    def _find_data_types(self, tracer: CallTracer, arguments: list[Tensor]) -> None:
        """Buffers and single numbers are often wider than the data. A mode must not round what the reference keeps."""
        held = [each for each in self.holdings.tensors().values() if each.untyped_storage() in tracer.met]
        data = [*arguments, *(each for each in held if isinstance(each, torch.nn.Parameter))]
        for tensors in ([each for each in data if each.dim()], data, held):
            self.data_types = self.data_types or {each.dtype for each in tensors if each.is_floating_point()}
        if tracer.rounds_to_float32:
            self.data_types.discard(torch.float64)
        if tracer.multiplies_float32:
            self.data_types.add(torch.float32)


def _place(tensor: Tensor) -> tuple[int, Layout]:
    return tensor.untyped_storage()._cdata, Layout.of(tensor)
