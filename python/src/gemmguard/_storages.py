"""Tensors as places in their storages' bytes."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import torch

Tensor = torch.Tensor

# As a real number of any width, this is a NaN.
_POISON = 0xFF
_MOST_BLOCKS = 32
_MOST_POISON = 1 << 26


class Layout(NamedTuple):
    dtype: torch.dtype
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @staticmethod
    def of(tensor: Tensor) -> "Layout":
        return Layout(tensor.dtype, int(tensor.storage_offset()), tuple(tensor.shape), tensor.stride())

    def on(self, storage: Any) -> Tensor:
        """A tensor that shares the memory, and nothing with any other tensor's autograd history."""
        empty = torch.empty(0, dtype=self.dtype, device=storage.device)
        return empty.set_(storage, self.offset, self.shape, self.strides)

    def bytes_in(self, flat: Tensor) -> Tensor:
        """Of something that has one element for each byte of the storage. Each element's bytes are the last axis."""
        size = self.dtype.itemsize
        return flat.as_strided((*self.shape, size), (*(size * each for each in self.strides), 1), size * self.offset)


def is_plain(tensor: Tensor) -> bool:
    """Whether it is an ordinary dense tensor with values, and of no subclass."""
    dense = tensor.layout == torch.strided and not (tensor.is_meta or tensor.is_nested or tensor.is_quantized)
    return dense and type(tensor) in (Tensor, torch.nn.Parameter)


def bytes_of(storage: Any) -> Tensor:
    return Layout(torch.uint8, 0, (storage.nbytes(),), (1,)).on(storage)


def no_bytes(storage: Any) -> Tensor:
    """A mask of its bytes, with none set."""
    return torch.zeros(storage.nbytes(), dtype=torch.bool, device=storage.device)


def differences(one: Tensor, other: Tensor) -> Tensor:
    """Where the bits differ, so that a NaN equals itself."""
    left, right = (Layout.of(each).bytes_in(bytes_of(each.untyped_storage())) for each in (one, other))
    return (left != right.to(left.device)).any(-1)


def overlap(tensors: list[Tensor]) -> bool:
    """Whether two of these, which have one storage, share an element."""
    taken = no_bytes(tensors[0].untyped_storage())
    for each in tensors:
        own = Layout.of(each).bytes_in(taken)
        if own.any():
            return True
        own.fill_(True)
    return False


def wipe_unused(storages: set[Any]) -> None:
    """Overwrites and drops those that no tensor uses, or `torch.empty` could hand their values to a kernel."""
    for storage in [each for each in storages if torch._C._storage_Use_Count(each._cdata) == 1]:
        storages.remove(storage)
        # One that cannot be resized has borrowed its memory, as from a NumPy array.
        if storage.resizable():
            bytes_of(storage).fill_(_POISON)


def poison_free_memory(size: int, device: torch.device) -> None:
    """The next blocks of this size may hold an answer from the user's own code, or from an earlier check."""
    count = max(1, min(_MOST_BLOCKS, _MOST_POISON // max(1, size)))
    blocks = [torch.full((size,), _POISON, dtype=torch.uint8, device=device) for _ in range(count)]
    blocks.clear()


class Snapshot:
    """Storages as they were, with each tensor's place in its own."""

    def __init__(self, tensors: Iterable[Tensor] = ()) -> None:
        self.bytes: dict[Any, Tensor] = {}
        self._places: dict[int, tuple[Tensor, Any, Layout]] = {}
        for each in tensors:
            self.add(each)

    def add(self, tensor: Tensor) -> None:
        storage = tensor.untyped_storage()
        if storage not in self.bytes:
            self.bytes[storage] = bytes_of(storage).clone()
        self._places.setdefault(id(tensor), (tensor, storage, Layout.of(tensor)))

    def of(self, tensor: Tensor) -> Tensor:
        _, storage, layout = self._places[id(tensor)]
        return layout.on(self.bytes[storage].untyped_storage())

    def is_unchanged(self, tensor: Tensor) -> bool:
        before = self.of(tensor)
        return (before.shape, before.dtype) == (tensor.shape, tensor.dtype) and not differences(before, tensor).any()

    def restore(self) -> None:
        for storage, before in self.bytes.items():
            now = bytes_of(storage)[: len(before)]
            if len(now) == len(before) and not torch.equal(now, before):
                now.copy_(before)
