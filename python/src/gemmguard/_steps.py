"""Samples of the operators that are no plain products. Each is cut where its sums stay whole, and traced."""

import contextlib
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_map, tree_map_only

from ._arrays import to_raw
from ._cuts import Axis, Cut, spread
from ._operators import OperatorArguments, axes
from ._program import Program, Tensor
from ._real_forms import FORMS
from ._requests import Request
from ._results import Unseen
from ._screen import Index, Screen
from ._tracer import Tracer, name_of, tensors_in

ELEMENTS = 512
FEWEST_SUMS = 4
MOST_ELEMENTS = 1 << 19
_REFUSALS = (RuntimeError, AttributeError, IndexError, TypeError)


class _Piece(NamedTuple):
    """How to cut each of a step's tensors for one sample, and the arguments that must change to fit."""

    of: Callable[[Tensor], Tensor]
    changes: Mapping[str, Any] = {}


def _last_axes(rank: int) -> range:
    """Axes are numbered from the end, as broadcasting aligns them."""
    return range(-rank, 0)


def _cut_across(shape: tuple[int, ...], whole: Sequence[int], suspect: Index | None) -> Cut:
    """Keeps some places along each axis that need not stay whole, for about `ELEMENTS` in all."""
    cut = Cut(suspect, _last_axes(len(suspect or ())))
    room = max(FEWEST_SUMS, ELEMENTS // math.prod(shape[axis] for axis in whole))
    free = sorted((axis for axis in range(len(shape)) if axis not in whole), key=lambda axis: shape[axis])
    for done, axis in enumerate(free):
        count = max(2, round(room ** (1 / (len(free) - done))))
        places = spread(shape[axis], count) if room > 1 else [shape[axis] - 1]
        cut.keep(axis - len(shape), places)
        room //= len(places)
    return cut


def _broadcast_piece(cut: Cut, **changes: Any) -> _Piece:
    return _Piece(lambda tensor: cut.of(tensor, *_last_axes(tensor.dim())), changes)


def _layer_norm_pieces(a: OperatorArguments, shape: tuple[int, ...], suspect: Index | None) -> list[_Piece]:
    """Whole rows. The gradients of the weight and the bias sum over the rows, and so get whole columns."""
    first = len(shape) - len(a.normalized_shape)
    rows = _cut_across(shape, range(first, len(shape)), suspect)
    wanted = a.get("output_mask")
    if not wanted:
        return [_broadcast_piece(rows)]
    pieces = [_broadcast_piece(rows, output_mask=[True] + [False] * (len(wanted) - 1))]
    if any(wanted[1:]):
        columns = _cut_across(shape, range(first), suspect)
        sizes = [len(columns.places[axis]) for axis in _last_axes(len(a.normalized_shape))]
        pieces.append(_broadcast_piece(columns, output_mask=[False, *wanted[1:]], normalized_shape=sizes))
    return pieces


def _batch_norm_piece(shape: tuple[int, ...], suspect: Index | None) -> _Piece:
    """A few whole channels."""

    def axes_of(rank: int) -> list[Axis]:
        return ["channel"] if rank == 1 else ["entry", "channel"]

    cut = Cut(suspect, axes_of(len(suspect or ())))
    cut.keep("channel", spread(shape[1], FEWEST_SUMS))
    return _Piece(lambda tensor: cut.of(tensor, *axes_of(tensor.dim())))


def _group_norm_piece(shape: tuple[int, ...], suspect: Index | None) -> _Piece:
    """One whole entry of the batch."""
    cut = Cut(suspect, ["entry"])
    cut.keep_one("entry", shape[0])
    return _Piece(lambda tensor: cut.of(tensor, "entry") if tensor.dim() > 1 else tensor, {"N": 1})


def _attention_piece(name: str, a: OperatorArguments, suspect: Index | None) -> _Piece:
    """One head of the keys, with the heads of the queries that share it."""
    group = a.query.shape[1] // a.key.shape[1]
    if group * a.query.shape[2] * a.key.shape[2] > MOST_ELEMENTS:
        raise Unseen(f"{name} is too long to be judged while the model runs; assert_computes takes it")
    cut = Cut(suspect, ("entry", "key head"))
    cut.keep_one("entry", a.key.shape[0])
    head = cut.keep_one("key head", a.key.shape[1])
    cut.keep("query head", list(range(head * group, (head + 1) * group)))

    def of(tensor: Tensor) -> Tensor:
        if tensor.dim() <= 2:
            return tensor
        return cut.of(tensor, "entry", "query head" if tensor.shape[1] == a.query.shape[1] else "key head")

    return _Piece(of)


def _reduction_piece(shape: tuple[int, ...], whole: list[int], suspect: Index | None) -> _Piece:
    """A few whole sums. A result that has lost the summed axes gets them back, with size 1."""
    if suspect is not None and len(suspect) < len(shape):
        places = iter(suspect)
        suspect = tuple(0 if axis in whole else next(places) for axis in range(len(shape)))
    cut = _cut_across(shape, whole, suspect)
    reduced = [1 if axis in whole else size for axis, size in enumerate(shape)]

    def of(tensor: Tensor) -> Tensor:
        return cut.of(tensor if tensor.dim() == len(shape) else tensor.reshape(reduced), *_last_axes(len(shape)))

    return _Piece(of)


def _pieces(name: str, a: OperatorArguments, suspect: Index | None) -> list[_Piece]:
    """The suspect is an element of any of the results. An operator of no known family is taken whole."""
    x = a.get("input", a.get("self", a.x))
    shape = tuple(x.shape) if isinstance(x, Tensor) else ()
    if torch.Tag.pointwise in a.func.tags:
        shape = torch.broadcast_shapes(*(each.shape for each in tensors_in(a.all)))
        return [_broadcast_piece(_cut_across(shape, [], suspect))]
    if "normalized_shape" in a.all:
        return _layer_norm_pieces(a, shape, suspect)
    if "batch_norm" in name:
        return [_batch_norm_piece(shape, suspect)]
    if name == "native_group_norm":
        return [_group_norm_piece(shape, suspect)]
    if "pool" in name:
        image = range(len(shape) - (3 if "3d" in name else 2), len(shape))
        return [_broadcast_piece(_cut_across(shape, image, suspect))]
    if "attention" in name:
        return [_attention_piece(name, a, suspect)]
    if "dim" in a.all and all(each.dim() == len(shape) for each in tensors_in(a.all)):
        return [_reduction_piece(shape, axes(a), suspect)]
    return [_Piece(lambda tensor: tensor)]


def has_form(name: str) -> bool:
    return name in FORMS


def _in_wider_type(name: str, a: OperatorArguments) -> Any:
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


def _suspect(name: str, a: OperatorArguments, result: Any, screen: Screen) -> Index | None:
    wanted = a.get("output_mask") or itertools.repeat(True)
    wide = _in_wider_type(name, a)
    # Without wider values to compare with, the screen only looks for NaN and infinity.
    others = itertools.repeat(None) if wide is None else _listed(wide)
    for own, other, is_wanted in zip(_listed(result), others, wanted, strict=False):
        if is_wanted and isinstance(own, Tensor) and own.is_floating_point() and own.itemsize > 1:
            found = screen.elements(own, own.nan_to_num() if other is None or other.shape != own.shape else other)
            if found is not None and "attention" in name and own.shape[1] == a.query.shape[1]:
                return found[0], found[1] // (a.query.shape[1] // a.key.shape[1])
            if found is not None:
                return found
    return None


def _operands(name: str, a: OperatorArguments, piece: _Piece) -> dict[str, Any]:
    given = tree_map_only(Tensor, lambda each: piece.of(each.detach()), a.all) | piece.changes
    if max((each.numel() for each in tensors_in(given)), default=0) > MOST_ELEMENTS:
        raise Unseen(f"{name} is too large to be judged while the model runs; assert_computes takes it")
    copies: dict[str, Any] = tree_map_only(Tensor, Tensor.clone, given)
    return copies


def _request(name: str, a: OperatorArguments, result: Any, piece: _Piece) -> Request:
    """Traces the operator on the piece of its operands, and holds the piece of its result to that formula."""
    given = _operands(name, a, piece)
    program = Program()
    program.names.update({each.untyped_storage(): role for role, each in given.items() if isinstance(each, Tensor)})
    try:
        with Tracer(program):
            expected = getattr(torch.ops.aten, name)(**given)
    except _REFUSALS as refusal:
        raise Unseen(f"{name} cannot be run on a sample: {str(refusal).splitlines()[0]}") from refusal
    pairs = zip(_listed(expected), _listed(result), strict=False)
    results = [
        to_raw(program.result(y, "result"), piece.of(own.detach()).reshape(y.shape))
        for y, own in pairs
        if y is not None and own is not None and y.is_floating_point() and y.numel() and own.numel()
        if 2 * torch.isfinite(y).sum() > y.numel()
    ]
    if not results or not program.inputs:
        raise Unseen(f"{name} gives mostly NaN or infinity, or takes no tensor")
    fields, tensors = program.request(name, results)
    return {**fields, "referenceTypes": {each.name: each.dtype for each in results}}, tensors


def of(a: OperatorArguments, result: Any, screen: Screen) -> list[Request]:
    name = name_of(a.func)
    suspect = _suspect(name, a, result, screen)
    if suspect is None and not screen.wants_sample:
        return []
    return [_request(name, a, result, piece) for piece in _pieces(name, a, suspect)]
