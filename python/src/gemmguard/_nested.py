"""Finds the values inside arguments and results: in containers, dataclasses and other objects."""

import dataclasses
import enum
import types
from numbers import Number
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import keystr, tree_flatten_with_path

# These hold no value of a call.
_INERT = (
    types.NoneType,
    types.ModuleType,
    types.EllipsisType,
    type,
    enum.Enum,
    slice,
    range,
    torch.dtype,
    torch.device,
    np.dtype,
)


def is_inert(thing: Any) -> bool:
    is_function = callable(thing) and not dataclasses.is_dataclass(thing) and not isinstance(thing, torch.nn.Module)
    return isinstance(thing, _INERT) or is_function


def is_numbers(thing: Any) -> bool:
    """Whether it is what `tolist()` gives, which counts as one array."""
    if not isinstance(thing, list) or not thing:
        return False
    return all(isinstance(each, Number) for each in thing) or (
        all(map(is_numbers, thing)) and len({np.shape(each) for each in thing}) == 1
    )


def attributes(thing: Any) -> dict[str, Any] | None:
    """Those of an object that is no value in itself."""
    if isinstance(thing, torch.Tensor | Number | str | bytes) or hasattr(type(thing), "__array__") or is_inert(thing):
        return None
    if isinstance(thing, torch.nn.Module):
        return thing._parameters | thing._buffers | thing._modules
    slots = [name for kind in type(thing).__mro__ for name in getattr(kind, "__slots__", ()) if name[:2] != "__"]
    if not slots and not hasattr(thing, "__dict__"):
        return None
    return {name: getattr(thing, name, None) for name in slots} | getattr(thing, "__dict__", {})


def _has_tensors_as_keys(thing: Any) -> bool:
    """As an optimiser's state has. Such keys print as their values, so they go by their order."""
    return isinstance(thing, dict) and any(isinstance(key, torch.Tensor) for key in thing)


def leaves(name: str, nested: Any, within: tuple[int, ...] = ()) -> dict[str, Any]:
    """Each under the expression that reaches it, such as `result[1].scale`."""
    found: dict[str, Any] = {}
    for path, leaf in tree_flatten_with_path(
        nested, is_leaf=lambda each: is_numbers(each) or _has_tensors_as_keys(each)
    )[0]:
        place, inner = name + keystr(path), attributes(leaf)
        if _has_tensors_as_keys(leaf):
            found |= leaves(place, list(leaf.values()), within)
        elif inner is None:
            found |= {} if is_inert(leaf) else {place: leaf}
            if isinstance(leaf, torch.Tensor) and leaf.is_leaf and leaf.grad is not None:
                found[f"{place}.grad"] = leaf.grad
        elif id(leaf) not in within:
            # Pytrees take a subclass of a container for a leaf.
            if isinstance(leaf, dict | list | tuple):
                found |= leaves(place, dict(leaf) if isinstance(leaf, dict) else list(leaf), (*within, id(leaf)))
            for attribute, value in inner.items():
                found |= leaves(f"{place}.{attribute}", value, (*within, id(leaf)))
    return found
