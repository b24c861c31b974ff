"""Samples of the operators that are no plain products. Each is cut where its sums stay whole, and traced."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_map, tree_map_only

from ._arrays import to_raw
from ._operators import Arguments, axes
from ._program import Program, Tensor
from ._real_forms import FORMS
from ._samples import Request, Unseen, including, spread, take
from ._screen import Index, Screen
from ._tracer import Tracer, name_of, tensors_in

ELEMENTS = 512
FEWEST_SUMS = 4
MOST_ELEMENTS = 1 << 19
_REFUSALS = (RuntimeError, AttributeError, IndexError, TypeError)
Cut = Callable[[Tensor], Tensor]


def _chosen(shape: tuple[int, ...], whole: list[int], suspect: Index | None) -> list[list[int] | None]:
    """Some places along each axis that need not stay whole. The suspect's axes are the last ones."""
    left = max(FEWEST_SUMS, ELEMENTS // math.prod(shape[axis] for axis in whole))
    chosen: list[list[int] | None] = [None] * len(shape)
    free = sorted((axis for axis in range(len(shape)) if axis not in whole), key=lambda axis: shape[axis])
    for count, axis in enumerate(free):
        places = (
            spread(shape[axis], max(2, round(left ** (1 / (len(free) - count))))) if left > 1 else [shape[axis] - 1]
        )
        has_axis = suspect is not None and len(shape) - axis <= len(suspect)
        chosen[axis], left = including(places, suspect if has_axis else None, axis - len(shape)), left // len(places)
    return chosen


def _from_end(chosen: list[list[int] | None]) -> Cut:
    return lambda tensor: take(tensor, *chosen[len(chosen) - tensor.dim() :])


def _cuts(name: str, a: Arguments, suspect: Index | None) -> Iterator[tuple[Cut, dict[str, Any]]]:
    """Each with the arguments that change with it. The suspect is an element of any of the results."""
    x = a.get("input", a.get("self", a.x))
    shape = tuple(x.shape) if isinstance(x, Tensor) else ()
    if torch.Tag.pointwise in a.func.tags:
        yield _from_end(_chosen(torch.broadcast_shapes(*(each.shape for each in tensors_in(a.all))), [], suspect)), {}
    elif "normalized_shape" in a.all:
        last = list(range(len(shape) - len(a.normalized_shape), len(shape)))
        mask = a.get("output_mask")
        of_rows = {"output_mask": [True] + [False] * (len(mask) - 1)} if mask else {}
        yield _from_end(_chosen(shape, last, suspect)), of_rows
        if mask and any(mask[1:]):
            columns = _chosen(shape, list(range(last[0])), suspect)
            sizes = [len(columns[axis] or ()) for axis in last]
            yield _from_end(columns), {"output_mask": [False, *mask[1:]], "normalized_shape": sizes}
    elif "batch_norm" in name:
        channels = including(spread(shape[1], FEWEST_SUMS), suspect, 1 if suspect and suspect[1:] else 0)
        yield lambda tensor: take(tensor, *([channels] if tensor.dim() == 1 else [None, channels])), {}
    elif name == "native_group_norm":
        entry = suspect[0] if suspect else shape[0] - 1
        yield lambda tensor: take(tensor, [entry]) if tensor.dim() > 1 else tensor, {"N": 1}
    elif "pool" in name:
        yield _from_end(_chosen(shape, list(range(len(shape) - (3 if "3d" in name else 2), len(shape))), suspect)), {}
    elif "attention" in name:
        yield _one_head(name, a, suspect), {}
    elif "dim" in a.all and all(each.dim() == len(shape) for each in tensors_in(a.all)):
        whole = axes(a)
        if suspect is not None and len(suspect) < len(shape):
            places = iter(suspect)
            suspect = tuple(0 if axis in whole else next(places) for axis in range(len(shape)))
        cut = _from_end(_chosen(shape, whole, suspect))
        kept = [1 if axis in whole else size for axis, size in enumerate(shape)]
        yield lambda tensor: cut(tensor if tensor.dim() == len(shape) else tensor.reshape(kept)), {}
    else:
        yield lambda tensor: tensor, {}


def _one_head(name: str, a: Arguments, suspect: Index | None) -> Cut:
    """Of the keys, with the heads of the queries that share it."""
    group = a.query.shape[1] // a.key.shape[1]
    if group * a.query.shape[2] * a.key.shape[2] > MOST_ELEMENTS:
        raise Unseen(f"{name} is too long to be judged while the model runs; assert_computes takes it")
    entry, head = suspect[:2] if suspect else (a.key.shape[0] - 1, a.key.shape[1] - 1)
    sharing = list(range(head * group, (head + 1) * group))
    return lambda y: take(y, [entry], sharing if y.shape[1] == a.query.shape[1] else [head]) if y.dim() > 2 else y


def has_form(name: str) -> bool:
    return name in FORMS


def _in_wider_type(name: str, a: Arguments) -> Any:
    """The operator's results from a wider type, which is another kernel's work. None if the device has none."""
    tensors = [each for each in tensors_in(a.all) if each.is_floating_point()]
    if not tensors or (torch.Tag.nondeterministic_seeded in a.func.tags and "attention" not in name):
        return None
    is_narrow = any(each.itemsize < 4 or each.is_mps for each in tensors)
    wide = torch.float32 if is_narrow else torch.float64

    def widened(value: Any) -> Any:
        if isinstance(value, Tensor):
            return value.to(wide, copy=True) if value.is_floating_point() else value
        return wide if isinstance(value, torch.dtype) and value.is_floating_point else value

    with contextlib.suppress(*_REFUSALS):
        given = tree_map(widened, a.all) | ({"half_to_float": False} if "half_to_float" in a.all else {})
        return None if given.get("dropout_p") else getattr(torch.ops.aten, name)(**given)
    return None


def _listed(results: Any) -> Any:
    return results if isinstance(results, tuple | list) else [results]


def _suspect(name: str, a: Arguments, result: Any, screen: Screen) -> Index | None:
    wanted = a.get("output_mask") or itertools.repeat(True)
    wide = _in_wider_type(name, a)
    # Without wider values, the test is that for finite ones.
    others = itertools.repeat(None) if wide is None else _listed(wide)
    for own, other, is_wanted in zip(_listed(result), others, wanted, strict=False):
        if is_wanted and isinstance(own, Tensor) and own.is_floating_point() and own.itemsize > 1:
            found = screen.elements(own, own.nan_to_num() if other is None or other.shape != own.shape else other)
            if found is not None and "attention" in name and own.shape[1] == a.query.shape[1]:
                return found[0], found[1] // (a.query.shape[1] // a.key.shape[1])
            if found is not None:
                return found
    return None


def of(a: Arguments, result: Any, screen: Screen) -> list[Request]:
    name = name_of(a.func)
    suspect = _suspect(name, a, result, screen)
    if suspect is None and not screen.wants_sample:
        return []
    pieces = []
    for cut, changes in _cuts(name, a, suspect):
        given = tree_map_only(Tensor, cut, tree_map_only(Tensor, Tensor.detach, a.all)) | changes
        if max((each.numel() for each in tensors_in(given)), default=0) > MOST_ELEMENTS:
            raise Unseen(f"{name} is too large to be judged while the model runs; assert_computes takes it")
        pieces.append((cut, tree_map_only(Tensor, Tensor.clone, given)))

    def request(cut: Cut, given: dict[str, Any]) -> Request:
        program = Program()
        program.names.update({each.untyped_storage(): role for role, each in given.items() if isinstance(each, Tensor)})
        try:
            with Tracer(program):
                expected = getattr(torch.ops.aten, name)(**given)
        except _REFUSALS as refusal:
            raise Unseen(f"{name} cannot be run on a sample: {str(refusal).splitlines()[0]}") from refusal
        pairs = zip(_listed(expected), _listed(result), strict=False)
        results = [
            to_raw(program.result(y, "result"), cut(own.detach()).reshape(y.shape))
            for y, own in pairs
            if y is not None and own is not None and y.is_floating_point() and y.numel() and own.numel()
            if 2 * torch.isfinite(y).sum() > y.numel()
        ]
        if not results or not program.inputs:
            raise Unseen(f"{name} gives mostly NaN or infinity, or takes no tensor")
        fields, tensors = program.request(name, results)
        return {**fields, "referenceTypes": {each.name: each.dtype for each in results}}, tensors

    return [request(cut, given) for cut, given in pieces]
