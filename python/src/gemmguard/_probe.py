"""Names the arithmetic of a function, from a few calls on operands of GemmGuard's own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from . import _context, _jvm
from ._arrays import to_numpy, to_raw
from ._results import GemmGuardError, require
from ._wire import Fields, Raw


@dataclass(frozen=True)
class Arithmetic:
    """What a probe measured. The mode is "mixed" or "unrecognised" where no preset fits."""

    mode: str
    declaration: str | None
    summary: str
    evidence: dict[str, str]
    notes: list[str]

    def __str__(self) -> str:
        return f"{self.mode}: {self.summary}"


def _converter(like: Any) -> Callable[[Any], Any]:
    library = type(like).__module__.partition(".")[0]
    if hasattr(like, "new_tensor"):
        return lambda values: like.new_tensor(values).requires_grad_(False)
    if library in ("jax", "jaxlib"):
        import jax  # type: ignore[import-not-found, unused-ignore]

        return lambda values: jax.device_put(values.astype(like.dtype), like.sharding)
    return (lambda values: values) if like is None else (lambda values: values.astype(like.dtype))


def probe(
    function: Callable[[Any, Any], Any], shape: Sequence[int] | str, *, like: Any = None, expect: str | None = None
) -> Arithmetic:
    """Calls `function(a, b)` up to 16 times, at (m, n, k) or at a shape as the command line spells it.

    The operands are NumPy arrays, or have the library, type and device of the array `like`. With `expect`, arithmetic
    that is less precise raises AssertionError.
    """
    __tracebackhide__ = True
    convert = _converter(like)
    thrown: list[Exception] = []

    def compute(_: Fields, operands: list[Raw]) -> tuple[Fields, list[Raw]]:
        try:
            return {}, [to_raw("the function's result", function(*(convert(to_numpy(each)) for each in operands)))]
        except Exception as error:
            thrown.append(error)
            return {"error": repr(error)}, []

    spelt = shape if isinstance(shape, str) else "x".join(map(str, shape))
    fields = {"request": "probe", "shape": spelt, "mode": expect, "settings": _context.current_settings()}
    try:
        reply = _jvm.ask({**_context.naming(None, False), **fields}, callback=compute)
    except GemmGuardError:
        if not thrown:
            raise
        if like is None and isinstance(thrown[0], TypeError | AttributeError):
            remedy = "the operands are NumPy arrays; for others, give an example, as in like=torch.empty(0)"
            raise GemmGuardError(f"the function raised {thrown[0]!r}: {remedy}") from thrown[0]
        raise thrown[0] from None
    if expect is not None:
        require(reply["status"], reply["message"])
    notes = reply["notes"][expect is None :]
    return Arithmetic(reply["mode"], reply.get("declaration"), reply["summary"], reply["evidence"], notes)
