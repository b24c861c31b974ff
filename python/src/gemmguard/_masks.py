"""The elements of results that mean anything."""

from collections.abc import Mapping
from typing import Any

import torch

from ._results import GemmGuardError

Tensor = torch.Tensor


class Masks:
    def __init__(self, where: Any) -> None:
        """One mask is for each returned tensor that it broadcasts to. A mapping names the result of each."""
        named = where if isinstance(where, Mapping) else {} if where is None else {None: where}
        self._masks = {name: torch.as_tensor(mask) for name, mask in named.items()}
        if any(mask.is_floating_point() for mask in self._masks.values()):
            raise GemmGuardError("where takes booleans or integers, and not real numbers")
        self._unused = set(self._masks)
        self._seen: dict[str, tuple[int, ...]] = {}

    def of(self, name: str, shape: tuple[int, ...]) -> Tensor | None:
        self._seen[name] = shape
        key = name if name in self._masks else None
        mask = self._masks.get(key) if key or name.startswith("result") else None
        if mask is None or mask.dim() > len(shape):
            return None
        if any(own not in (1, size) for own, size in zip(reversed(mask.shape), reversed(shape), strict=False)):
            return None
        self._unused.discard(key)
        return mask.cpu().bool().expand(shape)

    def require_used(self) -> None:
        for name in self._unused:
            mask = f"the mask of {name}" if name else "the mask"
            raise GemmGuardError(f"{mask} in where, of {tuple(self._masks[name].shape)}, fits none of {self._seen}")
