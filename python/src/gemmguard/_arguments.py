"""One call's own copies of the user's arguments."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map

from ._nested import attributes, leaves
from ._results import GemmGuardError
from ._storages import Layout, Tensor, is_plain, overlap
from ._wire import Fields


class _Writable(torch.autograd.Function):
    """A leaf may not be changed in place, and this stand-in on the same memory may."""

    @staticmethod
    def forward(_: Any, leaf: Tensor) -> Tensor:
        return Layout.of(leaf).on(leaf.untyped_storage())

    @staticmethod
    def backward(_: Any, *gradients: Any) -> Any:
        return gradients[0]


def _copies(given: list[Tensor], keeps_layout: bool) -> list[Tensor]:
    """Of tensors that have one storage."""
    if keeps_layout or (len(given) > 1 and overlap(given)):
        storage = given[0].untyped_storage().clone()
        return [Layout.of(each).on(storage) for each in given]
    return [each.detach().clone() for each in given]


class Arguments:
    """Aliases stay aliases. Strides and offsets stay too if asked; a formula needs only the elements in view."""

    def __init__(self, names: list[str], args: Any, kwargs: Fields, backward: bool, keeps_layout: bool) -> None:
        self._names, self._backward = names, backward
        self.args, self.kwargs = args, kwargs
        given = self.values()
        by_storage: dict[Any, dict[int, Tensor]] = {}
        for name, each in given.items():
            if isinstance(each, Tensor):
                if not is_plain(each):
                    raise GemmGuardError(f"{name} is a sparse, nested, meta or subclassed tensor, which is not covered")
                by_storage.setdefault(each.untyped_storage(), {})[id(each)] = each
        copies: dict[int, Any] = {}
        for sharing in by_storage.values():
            copies.update(zip(sharing, _copies(list(sharing.values()), keeps_layout), strict=True))

        for each in {id(each): each for each in given.values() if isinstance(each, Tensor)}.values():
            if isinstance(each, torch.nn.Parameter) and not backward:
                copies[id(each)] = torch.nn.Parameter(copies[id(each)], each.requires_grad)
            if each.is_leaf and each.grad is not None and not backward:
                copies[id(each)].grad = copies[id(each.grad)]

        # The tensors whose gradients are judged.
        self.leaves: dict[str, Tensor] = {}
        for name, each in given.items():
            if backward and isinstance(each, Tensor) and each.requires_grad and not copies[id(each)].requires_grad:
                self.leaves[name] = copies[id(each)].requires_grad_()
                with torch.enable_grad():
                    copies[id(each)] = _Writable.apply(self.leaves[name])  # type: ignore[no-untyped-call]
        self.args, self.kwargs = tree_map(lambda leaf: _copy(leaf, copies), (args, kwargs))

    def named(self) -> dict[str, Any]:
        return dict(zip(self._names, self.args, strict=True)) | self.kwargs

    def values(self) -> dict[str, Any]:
        """All that the arguments hold now."""
        return {place: leaf for name, given in self.named().items() for place, leaf in leaves(name, given).items()}

    def call(self, function: Callable[..., Any]) -> dict[str, Any]:
        with torch.set_grad_enabled(self._backward):
            try:
                result = function(*self.args, **self.kwargs)
            except RuntimeError as error:
                if self._backward or "does not require grad" not in str(error):
                    raise
                raise GemmGuardError(
                    "gradients are off in this call; use backward=True, or torch.enable_grad() inside the function"
                ) from error
        return {name: leaf for name, leaf in leaves("result", result).items() if not name.endswith(".grad")}


def _copy(leaf: Any, copies: dict[int, Any]) -> Any:
    if not isinstance(leaf, Tensor | np.ndarray) and attributes(leaf) is None:
        return leaf
    try:
        return copy.deepcopy(leaf, copies)
    except (TypeError, RuntimeError, copy.Error) as error:
        if any(isinstance(each, Tensor | np.ndarray) for each in leaves("", leaf).values()):
            raise GemmGuardError(
                f"an argument of the type {type(leaf).__name__} holds tensors, and cannot be copied: {error}"
            ) from error
        return leaf
