"""Requests for a verdict on an operation's tensors."""

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

from ._arrays import circumstances, to_raw
from ._results import GemmGuardError
from ._wire import Fields, Raw

OneOrTwo = int | Sequence[int]
Request = tuple[Fields, list[Raw]]


def request(operation: str, tensors: Mapping[str, Any], options: Fields | None = None, **fields: Any) -> Request:
    """The tensors are the operands, any bias or mask, and the result, in that order; and any scales.

    The options are those in the engine's table of operations, which checks them. None stands for one that is not given.
    """
    given = {role: tensor for role, tensor in tensors.items() if tensor is not None or role == "result"}
    files = {role: os.path.abspath(file) for role, file in given.items() if isinstance(file, str | os.PathLike)}
    roles = [role for role in given if not role.endswith("_scale")]
    if roles[:2] != list(tensors)[:2]:
        raise GemmGuardError("an operand is None")
    sent = [to_raw(role, tensor) for role, tensor in given.items() if role not in files]
    texts = {name.replace("_", "-"): _text(value) for name, value in (options or {}).items() if value is not None}
    asked = {"request": "compare", "operation": operation, "roles": roles, "files": files, "options": texts}
    return {**asked, **circumstances(given.get("result")), **fields}, sent


def _text(value: Any) -> str:
    """A scalar of NumPy or PyTorch counts as the number or the boolean that it holds."""
    plain = value.item() if hasattr(value, "item") else value
    return str(plain).lower() if isinstance(plain, bool) else str(plain)


def pair(name: str, value: OneOrTwo | None) -> str | None:
    if value is None:
        return None
    numbers = list(value) if isinstance(value, Iterable) else [value]
    if len(numbers) not in (1, 2) or not all(isinstance(number, Integral) and int(number) >= 0 for number in numbers):
        raise GemmGuardError(f"{name} takes a number or two, not {value!r}")
    return f"{numbers[0]}x{numbers[-1]}"


def convolution(stride: OneOrTwo, padding: OneOrTwo, dilation: OneOrTwo, groups: int) -> Fields:
    options = {"stride": stride, "padding": padding, "dilation": dilation}
    return {name: pair(name, value) for name, value in options.items()} | {"groups": groups}
