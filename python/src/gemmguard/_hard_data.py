"""Seeded inputs of the kinds that show faults."""

import math
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from . import _context, _jvm
from ._arrays import to_numpy

EDGES = "edges"
KINDS_OF_DATA = ("normal", "positive", "tiny", "large", "offset", "near-equal", "heavy-tailed", EDGES)

# By the identities of the living tensors that were handed out. An attribute would be saved with the tensor.
_sources: dict[int, tuple["HardData", int]] = {}


class HardData:
    """Seeded inputs of one kind. Those of another shape than the first are weights, and stay normal."""

    def __init__(
        self,
        kind: str,
        shapes: Sequence[Sequence[int]],
        seed: int,
        between: tuple[float, float] = (-math.inf, math.inf),
        without: Sequence[str] = (),
    ) -> None:
        self.__name__ = self.kind = kind
        self.shapes = [list(shape) for shape in shapes]
        self.between, self.without = between, list(without)
        self._seed = seed

    def tensors(self, dtype: Any = None, device: Any = None, requires_grad: bool = False) -> list[Any]:
        """As PyTorch tensors, of float32 unless another type is given."""
        import torch

        dtype = dtype or torch.float32
        # The largest edges do not fit every type.
        largest = torch.finfo(dtype).max if dtype.is_floating_point and self.kind == EDGES else math.inf
        made = []
        for at, values in enumerate(self.arrays(self.kind)):
            held = values.clip(-largest, largest)
            made.append(torch.tensor(held, dtype=dtype, device=device, requires_grad=requires_grad))
            _sources[id(made[-1])] = self, at
            weakref.finalize(made[-1], _sources.pop, id(made[-1]), None)
        _context.is_on_edges = self.kind == EDGES
        return made

    def arrays(self, kind: str) -> list[Any]:
        asked = {"request": "draw", "kind": kind, "shapes": self.shapes, "seed": self._seed}
        reply = _jvm.ask({**asked, "between": self.ends(), "without": self.without})
        return [to_numpy(each) for each in reply["tensors"]]

    def ends(self) -> list[float | None]:
        """JSON has no infinity."""
        return [float(end) if math.isfinite(end) else None for end in self.between]

    def __repr__(self) -> str:
        return self.kind


def source_of(tensor: Any) -> tuple[HardData, int] | None:
    """The data and the place in it that a tensor came from, unless it has been written to since."""
    source = _sources.get(id(tensor))
    return source if source and (tensor.is_inference() or tensor._version == 0) else None


class _Kinds(list[HardData]):
    def __iter__(self) -> Iterator[HardData]:
        """A check after the loop is on other data, and keeps its golden."""
        try:
            yield from super().__iter__()
        finally:
            _context.is_on_edges = False


def hard_data(
    *shapes: Sequence[int],
    seed: int = 0,
    between: tuple[float, float] = (-math.inf, math.inf),
    without: Sequence[str] = (),
) -> list[HardData]:
    """One set of inputs for each kind of data that shows faults, for `pytest.mark.parametrize`.

    `between` is the range of the inputs of the first shape. `without` names kinds, or groups of edges, to leave out.
    """
    left_out = [without] if isinstance(without, str) else without
    return _Kinds(HardData(kind, shapes, seed, between, left_out) for kind in KINDS_OF_DATA if kind not in left_out)
