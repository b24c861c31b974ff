"""Which precision some tensors can afford."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import _context, _jvm
from ._requests import request
from ._wire import Fields


@dataclass(frozen=True)
class Advice:
    """The fastest mode that keeps the bits, or None; and each mode's figures, the fastest first."""

    recommended: str | None
    modes: list[dict[str, Any]]
    text: str

    def __str__(self) -> str:
        return self.text


def advice_of(reply: Fields) -> Advice:
    return Advice(reply["recommended"], reply["modes"], reply["message"])


def advise(
    a: Any,
    b: Any,
    *,
    bits: float,
    gpu: str = "h100",
    modes: str | Sequence[str] = (),
    linear: bool = False,
    backend: str | None = None,
) -> Advice:
    """Tries each mode on `a @ b`, or with `linear` on a weight of n by k.

    Errors are those of the emulated card and speed-ups its maker's peaks, except for the modes that a `backend` runs.
    """
    fields, tensors = request("linear" if linear else "matmul", {"a": a, "b": b})
    listed = modes.split(",") if isinstance(modes, str) else list(modes)
    question = {"gpu": gpu, "bits": bits, "modes": listed, "backend": backend}
    settings = {**_context.current_settings(), "gemmguard.python": sys.executable}
    return advice_of(_jvm.ask({**fields, **question, "request": "advise", "settings": settings}, tensors))
