"""Samples of matrix products: a few rows and columns, each with its whole sum."""

from collections.abc import Iterator
from itertools import pairwise

import torch

from ._cuts import Cut, ranked, spread
from ._requests import Request, request
from ._results import Unseen
from ._screen import Screen
from ._wire import Fields

Tensor = torch.Tensor

LINES = 24
MULTIPLY_ADDS = 1 << 22
_IN_BLOCKS = "a product with scales in blocks, or on its result; assert_matmul takes block scales"


def _lines(depth: int) -> int:
    return max(4, min(LINES, int((MULTIPLY_ADDS / depth) ** 0.5)))


def _with_largest(lines: list[int], matrix: Tensor, along: int) -> list[int]:
    """Adds the line with the largest value, which sets the tensor's scale and is the first to overflow."""
    if matrix.dtype.itemsize == 1 or matrix.is_complex():
        return lines
    return sorted({*lines, int(torch.maximum(matrix.amax(along), -matrix.amin(along)).argmax())})


def _scales(given: Fields, rows: int, columns: int) -> dict[str, Tensor]:
    if "scale_a" not in given:
        return {}
    of_a, of_b = (ranked(given[name], 2) for name in ("scale_a", "scale_b"))
    by_line = of_a.shape in ((1, 1), (rows, 1)) and of_b.shape in ((1, 1), (1, columns))
    if given.get("scale_result") is not None or not by_line:
        raise Unseen(_IN_BLOCKS)
    return {"a_scale": of_a, "b_scale": of_b}


def product(
    given: Fields, result: Tensor, screen: Screen, left: str, right: str, bias: str | None = None
) -> Iterator[Request]:
    a, b, added = given[left], given[right], given.get(bias or "") if given.get("beta", 1) != 0 else None
    if b.dim() == 1:
        b, result, added = b[:, None], result[..., None], None if added is None else added[..., None]
    a, b, result = (ranked(each, 3) for each in (a, b, result))
    added, scales = None if added is None else ranked(added, 3), _scales(given, a.shape[1], b.shape[2])
    factors = {name: given.get(name, 1) for name in ("alpha", "beta")}
    if any(isinstance(factor, complex) for factor in factors.values()) or (a.is_complex() and added is not None):
        raise Unseen("a complex product with a bias or a factor")
    suspect = screen.product({"a": a, "b": b, "bias": added, "result": result, **scales}, **factors)
    if suspect is None and not screen.wants_sample:
        return
    entries = spread(result.shape[0], 2)
    rows = spread(result.shape[1], _lines(a.shape[2]) // len(entries))
    columns = spread(result.shape[2], _lines(a.shape[2]) ** 2 // (len(entries) * len(rows)))[: 8 * LINES]
    cut = Cut(suspect, ("entry", "row", "column"))
    cut.keep("entry", entries)
    cut.keep("row", _with_largest(rows, a[entries[0]], 1))
    cut.keep("column", _with_largest(columns, b[entries[0]], 0))
    tensors = {
        "a": cut.of(a, "entry", "row"),
        "b": cut.of(b, "entry", None, "column"),
        "bias": None if added is None else cut.of(added, "entry", "row", "column"),
        "result": cut.of(result, "entry", "row", "column"),
    }
    if scales:
        tensors.update(a_scale=cut.of(scales["a_scale"], "row"), b_scale=cut.of(scales["b_scale"], None, "column"))
    yield request("matmul", tensors, **factors)


def scaled_by_recipe(given: Fields, result: Tensor, screen: Screen) -> Iterator[Request]:
    """What `F.scaled_mm` calls. Its first two recipes are one scale for a tensor, and one for each line."""
    if any(list(given[name]) not in ([0], [1]) for name in ("recipe_a", "recipe_b")):
        raise Unseen(_IN_BLOCKS)
    if list(given["contraction_dim"] or ()) not in ([], [1, 0]):
        raise Unseen("a scaled product along other axes than the usual ones")
    scales = {name: given[name][0] for name in ("scale_a", "scale_b")}
    return product(given | scales, result, screen, "self", "mat2", "bias")


def linear(given: Fields, result: Tensor, screen: Screen) -> Iterator[Request]:
    x, weight = given["input"], ranked(given["weight"], 2)
    flat = {**given, "input": x.reshape(-1, x.shape[-1]), "weight": weight.T}
    return product(flat, result.reshape(-1, weight.shape[0]), screen, "input", "weight", "bias")


def grouped(given: Fields, result: Tensor, screen: Screen) -> Iterator[Request]:
    """Each group is screened, and the first and the last that have anything in them are sampled."""
    a, b = given["self"], given["mat2"]
    if given["bias"] is not None or given["offs"] is None:
        yield from product(given, result, screen, "self", "mat2", "bias")
        return
    groups = [
        (group, slice(*ends)) for group, ends in enumerate(pairwise([0, *given["offs"].tolist()])) if ends[0] < ends[1]
    ]
    wants_sample = screen.wants_sample
    for at, (group, own) in enumerate(groups):
        screen.wants_sample = wants_sample and at in (0, len(groups) - 1)
        if a.dim() == b.dim():
            left, right, y = a[:, own], b[own], result[group]
        elif a.dim() == 2:
            left, right, y = a[own], b[group], result[own]
        else:
            left, right, y = a[group], b[:, own], result[:, own]
        yield from product({"a": left, "b": right}, y, screen, "a", "b")
