"""Sees PyTorch's operators after autocast and autograd have had their say, and changes none of their results."""

import enum
import functools
import re
import sys
from concurrent.futures import Future
from typing import Any, Protocol

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from . import _samplers, _samples
from ._arrays import circumstances_on
from ._calls import HOLDS_PRODUCTS, Call, as_before, has_only_zeros, is_real, settings_of, why_unseen
from ._coverage import Coverage, multiply_adds
from ._layer_names import LayerNames
from ._nans import Nans, Origin
from ._operators import COUNTS, EXACT
from ._results import GemmGuardError
from ._samples import Request, Unseen
from ._screen import Screen, bits_of
from ._tracer import COMPOSITE, is_composite, name_of, only_views, tensors_in
from ._wire import Fields
from ._work import Sample, Work

Tensor = torch.Tensor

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

    def operand_bits(self, layer: str) -> int: ...

    def submit(self, layer: str, subject: str, request: Request, is_product: bool) -> Future[Fields]: ...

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
    if name in _samplers.PRODUCTS or HOLDS_PRODUCTS.search(name):
        return Kind.PRODUCT
    return Kind.NOTHING if name in EXACT | COUNTS or _ROUNDS_NOTHING.fullmatch(name) else Kind.STEP


_bits = functools.cache(bits_of)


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
        # The pass in which real data followed a warm-up on zeros.
        self._first_real_pass = 0
        self.nans = Nans()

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
        result = self._run(func, args, kwargs or {})
        if self.nans.origins:
            self.nans.follow(name_of(func), (args, kwargs), result)
        return result

    def _run(self, func: Any, args: Any, kwargs: Fields) -> Any:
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
        plain, is_product = all(map(_samples.is_plain, tensors)), kind is Kind.PRODUCT
        layer, backward = self._names.of(tensors if plain and is_product else [])
        subject = f"{layer} (backward)" if backward else layer
        if kind is Kind.STEP and plain:
            self._require_wide(func, layer, subject, tensors)
        if not is_product and not any(map(is_real, tensors)):
            return func(*args, **kwargs)
        return self._watch(Call(func, args, kwargs, tensors, is_product, layer, subject))

    def _watch(self, call: Call) -> Any:
        """Samples a call if its kernel is not yet judged, screens it in the first pass, and otherwise counts it."""
        settings, numbers = settings_of(call)
        # Outside the products, the same kernel at the same size is judged in one layer for all.
        place = (call.subject, _switches()) if call.is_product else self._judge.mode_of(call.layer)
        key, passes = (place, call.func, settings), self._names.passes
        work = self._work.get(key) or Work()
        is_first_pass = work.is_in_first_pass(passes, self._first_real_pass)
        wants_sample = not work.samples or (is_first_pass and work.has_new(numbers))
        is_of_zeros = (wants_sample or not work.is_settled) and has_only_zeros(call.tensors)
        wants_sample = wants_sample or not (work.is_settled or is_of_zeros)
        if not (wants_sample or is_first_pass):
            work.repeat()
            return call.func(*call.args, **call.kwargs)

        before = as_before(call)
        result = call.func(*call.args, **call.kwargs)
        if not call.is_product and result is not None and not any(map(is_real, tensors_in(result))):
            return result
        name = name_of(call.func)
        self.nans.look(Origin(call.subject, name), call.tensors, result)
        if key not in self._work and (call.is_product or "::" in name):
            work.multiply_adds = multiply_adds(name, call.tensors, result, call.is_product)
        self._work[key] = work
        if wants_sample:
            if work.samples and work.samples[-1].is_of_zeros and not is_of_zeros and len(work.samples) == 1:
                self._first_real_pass = passes
            work.add(Sample(self._judged(before, result, work, True), is_of_zeros), numbers, passes)
        elif work.samples[-1].replies is None or (replies := self._judged(before, result, work, False)) == []:
            work.repeat()
        else:
            work.suspects.append(Sample(replies))
        return result

    def _judged(self, call: Call, result: Any, work: Work, wants_sample: bool) -> list[Future[Fields]] | None:
        """None if the call cannot be judged."""
        is_sampled_product = name_of(call.func) in _samplers.PRODUCTS
        operands = [each.dtype for each in call.tensors if each.dim()]
        bits = min(map(_bits, operands), default=64)
        screen = Screen(
            wants_sample, min(bits, self._judge.operand_bits(call.layer)) if call.is_product else bits, work.cleared
        )
        try:
            if reason := why_unseen(call):
                raise Unseen(reason)
            requests = _samplers.requests(call.func, call.args, call.kwargs, result, screen)
            if requests and not (wants_sample or work.takes_suspects):
                raise Unseen(
                    f"{name_of(call.func)} looks wrong in more calls than are sampled; assert_computes takes it"
                )
        except (Unseen, GemmGuardError) as refusal:
            self._unseen[call.subject, str(refusal)] = None
            return None
        work.clear_up_to(screen.largest)
        where = _circumstances(call.tensors)
        replies = [
            self._judge.submit(call.layer, call.subject, ({**fields, **where}, sent), is_sampled_product)
            for fields, sent in requests
        ]
        return [reply for reply, (fields, _) in zip(replies, requests, strict=True) if "isAside" not in fields]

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
