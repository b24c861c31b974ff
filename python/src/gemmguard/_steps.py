"""Samples of the operators that are no plain products. Each is cut where its sums stay whole, and traced."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from ._arrays import to_raw
from ._operators import Arguments, axes
from ._program import Program, Tensor
from ._real_forms import FORMS
from ._samples import Request, Unseen, spread, take
from ._tracer import Tracer, name_of, tensors_in

ELEMENTS = 512
FEWEST_SUMS = 4
MOST_ELEMENTS = 1 << 19
Cut = Callable[[Tensor], Tensor]


def _chosen(shape: tuple[int, ...], whole: list[int]) -> list[list[int] | None]:
    """Some places along each axis that need not stay whole."""
    left = max(FEWEST_SUMS, ELEMENTS // math.prod(shape[axis] for axis in whole))
    chosen: list[list[int] | None] = [None] * len(shape)
    free = sorted((axis for axis in range(len(shape)) if axis not in whole), key=lambda axis: shape[axis])
    for count, axis in enumerate(free):
        places = (
            spread(shape[axis], max(2, round(left ** (1 / (len(free) - count))))) if left > 1 else [shape[axis] - 1]
        )
        chosen[axis], left = places, left // len(places)
    return chosen


def _from_end(chosen: list[list[int] | None]) -> Cut:
    return lambda tensor: take(tensor, *chosen[len(chosen) - tensor.dim() :])


def _cuts(name: str, a: Arguments) -> Iterator[tuple[Cut, dict[str, Any]]]:
    """Each with the arguments that change with it."""
    x = a.get("input", a.get("self", a.x))
    shape = tuple(x.shape) if isinstance(x, Tensor) else ()
    if torch.Tag.pointwise in a.func.tags:
        yield _from_end(_chosen(torch.broadcast_shapes(*(each.shape for each in tensors_in(a.all))), [])), {}
    elif "normalized_shape" in a.all:
        last = list(range(len(shape) - len(a.normalized_shape), len(shape)))
        mask = a.get("output_mask")
        yield _from_end(_chosen(shape, last)), {"output_mask": [True] + [False] * (len(mask) - 1)} if mask else {}
        if mask and any(mask[1:]):
            columns = _chosen(shape, list(range(last[0])))
            sizes = [len(columns[axis] or ()) for axis in last]
            yield _from_end(columns), {"output_mask": [False, *mask[1:]], "normalized_shape": sizes}
    elif "batch_norm" in name:
        channels = spread(shape[1], FEWEST_SUMS)
        yield lambda tensor: take(tensor, *([channels] if tensor.dim() == 1 else [None, channels])), {}
    elif name == "native_group_norm":
        yield lambda tensor: tensor[-1:] if tensor.dim() > 1 else tensor, {"N": 1}
    elif "pool" in name:
        yield _from_end(_chosen(shape, list(range(len(shape) - (3 if "3d" in name else 2), len(shape))))), {}
    elif "attention" in name:
        group = a.query.shape[1] // a.key.shape[1]
        if group * a.query.shape[2] * a.key.shape[2] > MOST_ELEMENTS:
            raise Unseen(f"{name} is too long to be judged while the model runs; assert_computes takes it")
        yield lambda y: y[-1:, -group if y.shape[1] == a.query.shape[1] else -1 :] if y.dim() > 2 else y, {}
    elif "dim" in a.all and all(each.dim() == len(shape) for each in tensors_in(a.all)):
        whole, cut = axes(a), _from_end(_chosen(shape, axes(a)))
        kept = [1 if axis in whole else size for axis, size in enumerate(shape)]
        yield lambda tensor: cut(tensor if tensor.dim() == len(shape) else tensor.reshape(kept)), {}
    else:
        yield lambda tensor: tensor, {}


def has_form(name: str) -> bool:
    return name in FORMS


def of(func: Any, args: Any, kwargs: Any) -> Callable[[Any], list[Request]]:
    """Call it before the operator, which may overwrite its arguments, and its answer with the result."""
    name, a = name_of(func), Arguments(func, args, kwargs)
    pieces = []
    for cut, changes in _cuts(name, a):
        given = tree_map_only(Tensor, cut, tree_map_only(Tensor, Tensor.detach, a.all)) | changes
        if max((each.numel() for each in tensors_in(given)), default=0) > MOST_ELEMENTS:
            raise Unseen(f"{name} is too large to be judged while the model runs; assert_computes takes it")
        pieces.append((cut, tree_map_only(Tensor, Tensor.clone, given)))

    def request(cut: Cut, given: dict[str, Any], result: Any) -> Request:
        program = Program()
        program.names.update({each.untyped_storage(): role for role, each in given.items() if isinstance(each, Tensor)})
        try:
            with Tracer(program):
                expected = getattr(torch.ops.aten, name)(**given)
        except (RuntimeError, AttributeError, IndexError, TypeError) as refusal:
            raise Unseen(f"{name} cannot be run on a sample: {str(refusal).splitlines()[0]}") from refusal
        pairs = zip(*(each if isinstance(each, tuple | list) else [each] for each in (expected, result)), strict=False)
        results = [
            to_raw(program.result(y, "result"), cut(own.detach()).reshape(y.shape))
            for y, own in pairs
            if y is not None and own is not None and y.is_floating_point() and y.numel() and own.numel()
            if 2 * torch.isfinite(y).sum() > y.numel()
        ]
        if not results or not program.inputs:
            raise Unseen(f"{name} gives mostly NaN or infinity, or takes no tensor")
        fields, tensors = program.request(name, results)
        return {**fields, "asDeclared": {each.name: True for each in results}}, tensors

    return lambda result: [request(cut, given, result) for cut, given in pieces]
