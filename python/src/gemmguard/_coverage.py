"""How much of a block's work was judged."""

import math
from dataclasses import dataclass
from typing import Any

import torch

from ._work import Work


def multiply_adds(name: str, tensors: list[torch.Tensor], result: Any, is_product: bool) -> float:
    """An estimate from the shapes: each row of the first matrix meets every other matrix."""
    if any(each.is_nested for each in tensors):
        return 0
    if "conv" in name and is_product and len(tensors) > 1:
        backward = "backward" in name
        output = tensors[0] if backward or not isinstance(result, torch.Tensor) else result
        return float(output.numel() * math.prod(tensors[2 if backward else 1].shape[1:]) * (2 if backward else 1))
    operands = tensors[1:] if name.startswith(("add", "badd")) else tensors
    matrices = [each for each in operands if each.dim() > 1 and each.numel()]
    if len(matrices) < 2:
        return float(max((each.numel() for each in operands), default=0)) if is_product else 0
    others = [each for each in matrices[1:] if is_product or each.shape != matrices[0].shape]
    return matrices[0].numel() / matrices[0].shape[-1] * sum(each.shape[-2] * each.shape[-1] for each in others)


def _percent(share: float) -> int:
    return math.floor(100 * share + 1e-9)


@dataclass(frozen=True)
class Coverage:
    """The shares of the calls that were looked at, and whose sample was decided. With no work at all they are 1."""

    multiply_adds: float
    operators: float
    has_products: bool
    # The shares that repeat a judged call in a later pass, and that nothing looked at.
    unchecked_multiply_adds: float
    unchecked_operators: float

    @staticmethod
    def of(work: list[Work], hidden_multiply_adds: float) -> "Coverage":
        products = sum(each.multiply_adds * each.calls for each in work) + hidden_multiply_adds
        calls = sum(each.calls for each in work)
        return Coverage(
            sum(each.multiply_adds * each.judged_calls for each in work) / products if products else 1,
            sum(each.judged_calls for each in work) / calls if calls else 1,
            products > 0,
            sum(each.multiply_adds * each.unchecked_repeats for each in work) / products if products else 0,
            sum(each.unchecked_repeats for each in work) / calls if calls else 0,
        )

    @property
    def is_mostly_unseen(self) -> bool:
        """Whether most of the work could not be judged. Waiting for a turn is no fault, or each long run would fail."""
        if self.has_products:
            return self.multiply_adds + self.unchecked_multiply_adds < 0.5
        return self.operators + self.unchecked_operators < 0.5

    def __str__(self) -> str:
        judged = _percent(self.multiply_adds), _percent(self.operators)
        line = "Judged: {}% of the multiply-adds, and {}% of the operators that round.".format(*judged)
        if not self.unchecked_operators:
            return line
        products = _percent(self.multiply_adds + self.unchecked_multiply_adds) - judged[0]
        operators = _percent(self.operators + self.unchecked_operators) - judged[1]
        return f"{line} Another {products}% and {operators}% were not looked at: later passes take turns."
