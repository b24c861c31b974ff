"""Follows results that are mostly NaN. Right code may compute one, but then it selects the rest and drops the NaN."""

import weakref
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import _disable_current_modes

from ._storages import is_plain
from ._tracer import tensors_in

Tensor = torch.Tensor

_CHECK_OF_LOSS_SCALER = "_amp_foreach_non_finite_check_and_unscale"


class Origin(NamedTuple):
    subject: str
    operator: str


def _share_of_nan(tensor: Tensor) -> float:
    with _disable_current_modes():
        values = tensor.detach() if tensor.itemsize > 1 else tensor.detach().float()
        return float(values.isnan().sum()) / values.numel() if values.sum().isnan() else 0


def _real(*nested: Any) -> list[Tensor]:
    return [each for each in tensors_in(*nested) if is_plain(each) and each.is_floating_point()]


class Nans:
    def __init__(self) -> None:
        # The calls whose NaN no later step has dropped, the earliest first.
        self.origins: list[Origin] = []
        self._reached: weakref.WeakKeyDictionary[Any, Origin] = weakref.WeakKeyDictionary()

    def look(self, origin: Origin, operands: list[Tensor], result: Any) -> None:
        is_inherited = any(self._reached.get(each.untyped_storage()) in self.origins for each in _real(operands))
        for each in () if is_inherited else _real(result):
            if _share_of_nan(each) > 0.5:
                self._reached[each.untyped_storage()] = origin
                self.origins.append(origin)

    def follow(self, operator: str, operands: Any, result: Any) -> None:
        if operator == _CHECK_OF_LOSS_SCALER:
            # A GradScaler lets the gradients overflow now and then, and drops them by skipping the step.
            self.origins = [each for each in self.origins if not each.subject.endswith(" (backward)")]
        sources = [self._reached.get(each.untyped_storage()) for each in _real(operands)]
        results = [each for each in _real(result) if each.numel()]
        if not results or operator.endswith("_like") or operator.startswith("new_"):
            return
        spoiled = [each for each in results if _share_of_nan(each)]
        for origin in filter(None, dict.fromkeys(sources)):
            self._reached.update(dict.fromkeys((each.untyped_storage() for each in spoiled), origin))
            if not spoiled and origin in self.origins:
                self.origins.remove(origin)
