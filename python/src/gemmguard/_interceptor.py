"""Sees PyTorch's operators after autocast and autograd have had their say, and changes none of their results."""

import enum
import functools
import math
import re
import sys
from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from . import _samples, _steps
from ._arrays import circumstances_on
from ._coverage import Coverage, Work, multiply_adds
from ._layer_names import LayerNames
from ._operators import COUNTS, EXACT
from ._results import GemmGuardError
from ._samples import Request, Unseen
from ._tracer import COMPOSITE, is_composite, name_of, only_views, tensors_in
from ._wire import Fields

Tensor = torch.Tensor

# Operators that hold products, whether or not a sampler exists for them.
_HOLDS_PRODUCTS = re.compile(
    r"(^|_|:)(add|badd|baddb|addb|b|s|hsp)?mm(_|$)|gemm|matmul|(^|_|:)(bi|tri|q)?linear(?!\dd)|conv(?!ert)|attention"
    r"|transformer|rnn|lstm|gru|einsum|tensordot|^(inner|vdot|linalg_multi_dot)$"
)

# Beside the exact operators that have rules: these make, move or select values, and round none.
_ROUNDS_NOTHING = re.compile(
    r"stack|masked_fill|threshold(_backward)?|(slice|select|diagonal)_backward|.*_copy|set|record_stream|arange|eye"
    r"|rand.*|normal|uniform|bernoulli|profiler::.*|prim::.*"
)


class Kind(enum.Enum):
    NOTHING = enum.auto()
    COPY = enum.auto()
    COMPOSITE = enum.auto()
    PRODUCT = enum.auto()
    STEP = enum.auto()


class Judge(Protocol):
    """What the watch does with what is seen."""

    most_bits: int

    def mode_of(self, layer: str) -> str: ...

    def submit(self, layer: str, subject: str, request: Request, is_product: bool) -> None: ...

    def require_bits(self, layer: str, subject: str, step: Fields, bits: int, is_stored: bool) -> None: ...


def _compiled_graphs() -> int:
    dynamo = sys.modules.get("torch._dynamo.utils")
    return int(dynamo.counters["stats"]["unique_graphs"]) if dynamo else 0


def _has_own_kernel(func: Any, tensors: list[Tensor]) -> bool:
    """A device may run whole what others take apart, as MPS does a linear layer."""
    devices = {torch._C._dispatch_key_for_device(each.device.type) for each in tensors}
    return any(torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), device) for device in devices)


@functools.cache
def _kind(func: Any, whole: bool = False) -> Kind:
    if not isinstance(func, torch._ops.OpOverload):
        return Kind.STEP
    name = name_of(func)
    if func.namespace == "prim" or (only_views(func) and name != "to"):
        return Kind.NOTHING
    if is_composite(func) and not whole:
        return Kind.COMPOSITE
    if name in ("_to_copy", "copy"):
        return Kind.COPY
    if name in _samples.SAMPLERS or _HOLDS_PRODUCTS.search(name):
        return Kind.PRODUCT
    return Kind.NOTHING if name in EXACT | COUNTS or _ROUNDS_NOTHING.fullmatch(name) else Kind.STEP


@functools.cache
def _bits(dtype: torch.dtype) -> int:
    """Types of whole numbers, and of under 16 bits, hold codes, which the products' modes govern."""
    return 1 - round(math.log2(torch.finfo(dtype).eps)) if dtype.is_floating_point and dtype.itemsize > 1 else 64


def _circumstances(tensors: list[Tensor]) -> Fields:
    # Autocast is switched off while its operators run.
    with torch.overrides.enable_reentrant_dispatch():
        return circumstances_on(torch, tensors[0].device.type if tensors else "cpu")


def _switches() -> tuple[Any, ...]:
    """What changes a product's arithmetic, and leaves its tensors' types as they are."""
    backends: Any = torch.backends
    matmul = backends.cuda.matmul
    of_sums = (
        matmul.allow_fp16_reduced_precision_reduction,
        matmul.allow_bf16_reduced_precision_reduction,
        getattr(matmul, "allow_fp16_accumulation", False),
    )
    if not hasattr(backends.cudnn, "conv"):
        return (*of_sums, torch.get_float32_matmul_precision(), backends.cudnn.allow_tf32)
    libraries = matmul, backends.cudnn.conv, backends.mkldnn.matmul, backends.mkldnn.conv
    return (*of_sums, *(each.fp32_precision for each in libraries))


class Interceptor(TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(self, model: torch.nn.Module | None, judge: Judge) -> None:
        super().__init__()
        self._model = model
        self._judge = judge
        self._work: dict[tuple[Any, ...], Work] = {}
        self._unseen: dict[tuple[str, str], None] = {}

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Otherwise compiled code would fall back to eager mode, whose results differ."""
        return True

    def start(self) -> None:
        self._names = LayerNames(self._model)
        TorchDispatchMode.__enter__(self)

    def stop(self) -> tuple[list[tuple[str, str]], Coverage]:
        """Returns what could not be seen, as places and reasons, and how much that was."""
        TorchDispatchMode.__exit__(self, None, None, None)
        self._names.close()
        hidden = 0.0
        if _compiled_graphs():
            self._unseen["compiled regions", "torch.compile is in use, and what it fuses cannot be seen"] = None
            seen = sum(each.multiply_adds * each.calls for each in self._work.values())
            used, unused = self._names.weights_used()
            hidden = unused * (seen / used if used else max(1, seen))
        return list(self._unseen), Coverage.of(list(self._work.values()), hidden)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        kind = _kind(func)
        if kind is Kind.NOTHING:
            return func(*args, **kwargs)
        tensors = [each for each in args if isinstance(each, Tensor)] or tensors_in(args, kwargs)
        if kind is Kind.COMPOSITE and not _has_own_kernel(func, tensors):
            # Under inference mode these arrive whole.
            with self:
                return func._op_dk(COMPOSITE, *args, **kwargs)
        kind = _kind(func, whole=True) if kind is Kind.COMPOSITE else kind
        if kind is Kind.COPY:
            return self._copy(func, args, kwargs)
        plain = all(map(_samples.is_plain, tensors))
        layer, backward = self._names.of(tensors if plain and kind is Kind.PRODUCT else [])
        subject = f"{layer} (backward)" if backward else layer
        if kind is Kind.STEP and plain:
            self._require_wide(func, layer, subject, tensors)
        layouts = [(each.shape, each.stride(), each.dtype, each.device) for each in tensors if plain]
        # Outside the products, the same kernel at the same size is judged in one layer for all.
        key = (subject if kind is Kind.PRODUCT else self._judge.mode_of(layer), func, *layouts)
        key += _switches() if kind is Kind.PRODUCT else ()
        known = self._work.get(key)
        if known is not None:
            known.calls += 1
            return func(*args, **kwargs)
        is_product, name = kind is Kind.PRODUCT, name_of(func)
        if not is_product and not any(each.is_floating_point() or each.is_complex() for each in tensors):
            return func(*args, **kwargs)
        sample = self._sampler(func, args, kwargs, plain)
        result = func(*args, **kwargs)
        if (
            not is_product
            and result is not None
            and not any(y.is_floating_point() or y.is_complex() for y in tensors_in(result))
        ):
            return result
        may_multiply = is_product or "::" in name
        work = self._work[key] = Work(multiply_adds(name, tensors, result, is_product) if may_multiply else 0)
        try:
            for fields, sent in sample(result):
                self._judge.submit(
                    layer, subject, ({**fields, **_circumstances(tensors)}, sent), name in _samples.SAMPLERS
                )
            work.is_judged = True
        except (Unseen, GemmGuardError) as reason:
            self._unseen[subject, str(reason)] = None
        return result

    def _sampler(self, func: Any, args: Any, kwargs: Fields, plain: bool) -> Callable[[Any], list[Request]]:
        name = name_of(func)
        try:
            if not plain:
                raise Unseen(f"{name} on sparse, nested, meta or subclassed tensors")
            if any(each.numel() == 0 for each in args[:1] if isinstance(each, Tensor)):
                return lambda _: []
            if name in _samples.SAMPLERS:
                # An operator that works in place overwrites its bias.
                overwrites = func.overloadpacket.__name__.endswith("_") or kwargs.get("out") is args[0]
                before = (args[0].clone(), *args[1:]) if overwrites else args
                return lambda result: _samples.of(name, func, before, kwargs, result)
            if "::" in name:
                raise Unseen(f"{name} is a custom operator; assert_computes holds it to a reference")
            if _HOLDS_PRODUCTS.search(name) and not _steps.has_form(name):
                raise Unseen(f"{name} is a fused operator, whose products cannot be seen")
            return _steps.of(func, args, kwargs)
        except Unseen as reason:
            return functools.partial(_refuse, reason)

    def _copy(self, func: Any, args: Any, kwargs: Fields) -> Any:
        result = func(*args, **kwargs)
        source = args[1] if func is torch.ops.aten.copy_.default else args[0]
        if isinstance(source, Tensor) and _samples.is_plain(source) and _samples.is_plain(result):
            self._names.copied(source, result)
            narrowed = result if _bits(result.dtype) < _bits(source.dtype) else None
            narrow = source if narrowed is None and self._names.is_buffer(source) else narrowed
            layer, backward = self._names.of([])
            if narrow is not None and _bits(narrow.dtype) < self._judge.most_bits:
                step = {
                    "step": "a cast" if narrowed is not None else "a buffer",
                    "dtype": narrow.dtype,
                    **_circumstances([narrow]),
                }
                self._judge.require_bits(
                    layer, f"{layer} (backward)" if backward else layer, step, _bits(narrow.dtype), True
                )
        return result

    def _require_wide(self, func: Any, layer: str, subject: str, tensors: list[Tensor]) -> None:
        """A narrow weight is exact, and a narrow operand beside a wide one was only stored so."""
        for each in tensors:
            if _bits(each.dtype) < self._judge.most_bits and not isinstance(each, torch.nn.Parameter):
                is_stored = any(
                    other.dim() and other.is_floating_point() and other.itemsize > each.itemsize for other in tensors
                )
                step = {"step": name_of(func), "dtype": each.dtype, **_circumstances(tensors)}
                self._judge.require_bits(layer, subject, step, _bits(each.dtype), is_stored)
                return


def _refuse(reason: Unseen, _: Any) -> list[Request]:
    raise reason
