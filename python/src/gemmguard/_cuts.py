"""Cuts a sample out of an operator's tensors. Values are moved, and never computed with.

A sampler names the axes along which it may cut, and chooses a few places on each. An axis that is summed over gets no
places and stays whole, so the sample's result can be judged from the sample's operands alone.
"""

from collections.abc import Iterable

import torch

from ._screen import Index

Tensor = torch.Tensor
# A word such as "row", or a number where a sampler takes tensors of any rank.
Axis = str | int


def spread(size: int, count: int) -> list[int]:
    """About `count` places: the first, the last, and some between at uneven steps, so as not to follow any tiling."""
    if size <= count:
        return list(range(size))
    return sorted({0, size - 1, *(slot * size // count + slot * 7 % (size // count) for slot in range(1, count - 1))})


def take(tensor: Tensor, *chosen: list[int] | None) -> Tensor:
    """The chosen places along the leading axes. An axis stays whole for None, or if it broadcasts."""
    dtype = tensor.dtype
    piece = tensor.view(torch.uint8) if dtype.itemsize == 1 else tensor
    for axis, indices in enumerate(chosen):
        if indices is not None and piece.shape[axis] > len(indices):
            piece = piece.index_select(axis, torch.tensor(indices, device=piece.device))
    return piece.view(dtype)


def ranked(tensor: Tensor, rank: int) -> Tensor:
    """With leading axes of size 1, up to the rank."""
    return tensor[(None,) * (rank - tensor.dim())]


class Cut:
    """The places that one sample keeps. They always include the element that the screen suspects."""

    def __init__(self, suspect: Index | None, axes: Iterable[Axis]) -> None:
        """The axes name the suspect's coordinates."""
        self.suspect = dict(zip(axes, suspect or (), strict=False))
        self.places: dict[Axis | None, list[int]] = {}

    def keep(self, axis: Axis, places: list[int]) -> list[int]:
        """Keeps these places and the suspect's, and returns them all."""
        self.places[axis] = sorted({*places, self.suspect[axis]}) if axis in self.suspect else places
        return self.places[axis]

    def keep_one(self, axis: Axis, size: int) -> int:
        """Keeps only the suspect's place, or without a suspect the last one."""
        return self.keep(axis, [self.suspect.get(axis, size - 1)])[0]

    def of(self, tensor: Tensor, *axes: Axis | None) -> Tensor:
        """The sample of a tensor whose leading axes have these names."""
        return take(tensor, *(self.places.get(axis) for axis in axes))
