"""Sees PyTorch's operators beneath autocast and autograd, and changes none of their results."""

import enum
import functools
import re
import sys
from concurrent.futures import Future
from typing import Any, Protocol

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from . import _samplers
from ._arrays import circumstances_on
from ._calls import HOLDS_PRODUCTS, Call, as_before, has_only_zeros, is_real, settings_of, why_unseen
from ._coverage import Coverage, multiply_adds
from ._layer_names import LayerNames
from ._nans import Nans, Origin
from ._operators import COUNTS, EXACT
from ._requests import Request
from ._results import GemmGuardError, Unseen
from ._screen import Screen, bits_of
from ._storages import is_plain
from ._tracer import COMPOSITE, is_composite, name_of, only_views, tensors_in
from ._turns import Turns
from ._wire import Fields
from ._work import Look, Sample, Work

Tensor = torch.Tensor

# Beside the exact operators that have rules: these make, move or select values, and round none.
_ROUNDS_NOTHING = re.compile(
    r"stack|masked_fill|threshold(_backward)?|(slice|select|diagonal)_backward|.*_copy|set|record_stream|arange|eye"
    r"|rand.*|normal|uniform|bernoulli|profiler::.*|prim::.*"
)


class Kind(enum.Enum):
    # It rounds nothing, as a view does.
    EXACT = enum.auto()
    # It may change a tensor's type.
    COPY = enum.auto()
    # Its kernel only calls other operators. Such operators arrive whole under inference mode.
    COMPOSITE = enum.auto()
    PRODUCT = enum.auto()
    # Any other operator that rounds.
    STEP = enum.auto()


class Watcher(Protocol):
    """What the interceptor needs of the `Watch`: each layer's mode, and a way to the JVM."""

    most_bits: int

    def mode_of(self, layer: str) -> str: ...

    def operand_bits(self, layer: str) -> int: ...

    def submit(self, layer: str, subject: str, request: Request, is_product: bool) -> Future[Fields]: ...

    def require_bits(self, layer: str, subject: str, step: Fields, bits: int, is_stored: bool) -> None: ...


def _compiled_graphs() -> int:
    dynamo = sys.modules.get("torch._dynamo.utils")
    return int(dynamo.counters["stats"]["unique_graphs"]) if dynamo else 0


def _has_own_kernel(func: Any, tensors: list[Tensor]) -> bool:
    """A device may have its own kernel for a composite operator, as MPS has for a linear layer."""
    devices = {torch._C._dispatch_key_for_device(each.device.type) for each in tensors}
    return any(torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), device) for device in devices)


@functools.cache
def _kind(func: Any, runs_whole: bool = False) -> Kind:
    if not isinstance(func, torch._ops.OpOverload):
        return Kind.STEP
    name = name_of(func)
    if func.namespace == "prim" or (only_views(func) and name != "to"):
        return Kind.EXACT
    if is_composite(func) and not runs_whole:
        return Kind.COMPOSITE
    if name in ("_to_copy", "copy"):
        return Kind.COPY
    if name in _samplers.PRODUCTS or HOLDS_PRODUCTS.search(name):
        return Kind.PRODUCT
    return Kind.EXACT if name in EXACT | COUNTS or _ROUNDS_NOTHING.fullmatch(name) else Kind.STEP


def _operands(args: Any, kwargs: Fields) -> list[Tensor]:
    return [each for each in args if isinstance(each, Tensor)] or tensors_in(args, kwargs)


def _kind_of_call(func: Any, args: Any, kwargs: Fields) -> Kind:
    runs_whole = _kind(func) is Kind.COMPOSITE and _has_own_kernel(func, _operands(args, kwargs))
    return _kind(func, runs_whole)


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

    def __init__(self, model: torch.nn.Module | None, watcher: Watcher) -> None:
        super().__init__()
        self._model = model
        self._watcher = watcher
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
        kwargs = kwargs or {}
        kind = _kind_of_call(func, args, kwargs)
        if kind is Kind.EXACT:
            result = func(*args, **kwargs)
        elif kind is Kind.COPY:
            result = self._copy(func, args, kwargs)
        elif kind is Kind.COMPOSITE:
            with self:
                result = func._op_dk(COMPOSITE, *args, **kwargs)
        else:
            result = self._watch(self._call(func, args, kwargs, kind is Kind.PRODUCT))
        if self.nans.origins:
            self.nans.follow(name_of(func), (args, kwargs), result)
        return result

    def _call(self, func: Any, args: Any, kwargs: Fields, is_product: bool) -> Call:
        tensors = _operands(args, kwargs)
        may_use_weights = is_product and all(map(is_plain, tensors))
        layer, backward = self._names.of(tensors if may_use_weights else [])
        return Call(func, args, kwargs, tensors, is_product, layer, f"{layer} (backward)" if backward else layer)

    def _watch(self, call: Call) -> Any:
        """Runs a call of an operator that rounds, and gives it the look that its work is due."""
        if not call.is_product:
            self._require_wide(call)
        if not (call.is_product or any(map(is_real, call.tensors))):
            return call.run()

        settings, numbers = settings_of(call)
        # A product is judged in each layer. A step is judged once for all layers that run it at the same size.
        place = (call.subject, _switches()) if call.is_product else self._watcher.mode_of(call.layer)
        key = place, call.func, settings
        work = self._work.get(key) or Work(Turns(offset=len(self._work)))
        look = self._look_for(call, work, numbers)
        if look is Look.NONE:
            work.count_unchecked()
            return call.run()

        before = as_before(call)
        result = call.run()
        # A comparison takes real numbers and gives none. An operator that writes in place may return nothing.
        if call.is_product or result is None or any(map(is_real, tensors_in(result))):
            self._register(key, work, call, result)
            self.nans.look(Origin(call.subject, name_of(call.func)), call.tensors, result)
            if look is Look.SCREEN:
                self._screen(before, result, work)
            else:
                self._sample(before, result, work, numbers, look is Look.SAMPLE_OF_ZEROS)
        return result

    def _look_for(self, call: Call, work: Work, numbers: Any) -> Look:
        is_first_pass = work.is_in_first_pass(self._names.passes, self._first_real_pass)
        if not work.samples or (is_first_pass and work.has_new(numbers)):
            return Look.SAMPLE_OF_ZEROS if has_only_zeros(call.tensors) else Look.SAMPLE
        if not work.is_settled and not has_only_zeros(call.tensors):
            return Look.SAMPLE
        return Look.SCREEN if is_first_pass or work.turns.take(self._names.passes) else Look.NONE

    def _register(self, key: tuple[Any, ...], work: Work, call: Call, result: Any) -> None:
        name = name_of(call.func)
        if key not in self._work and (call.is_product or "::" in name):
            work.multiply_adds = multiply_adds(name, call.tensors, result, call.is_product)
        self._work[key] = work

    def _sample(self, call: Call, result: Any, work: Work, numbers: Any, is_of_zeros: bool) -> None:
        if work.has_only_warmed_up and not is_of_zeros:
            self._first_real_pass = self._names.passes
        replies = self._judged(call, result, work, wants_sample=True)
        work.add(Sample(replies, is_of_zeros), numbers, self._names.passes)

    def _screen(self, call: Call, result: Any, work: Work) -> None:
        replies = self._judged(call, result, work, wants_sample=False) if work.can_be_judged else []
        if replies == []:
            work.count_screened()
        else:
            work.suspects.append(Sample(replies))

    def _judged(self, call: Call, result: Any, work: Work, wants_sample: bool) -> list[Future[Fields]] | None:
        """Screens the call, and sends any samples to the JVM. Returns the replies, or None if it cannot be judged."""
        is_sampled_product = name_of(call.func) in _samplers.PRODUCTS
        operands = [each.dtype for each in call.tensors if each.dim()]
        bits = min(map(_bits, operands), default=64)
        screen = Screen(
            wants_sample, min(bits, self._watcher.operand_bits(call.layer)) if call.is_product else bits, work.cleared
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
            self._watcher.submit(call.layer, call.subject, ({**fields, **where}, sent), is_sampled_product)
            for fields, sent in requests
        ]
        return [reply for reply, (fields, _) in zip(replies, requests, strict=True) if "isAside" not in fields]

    def _copy(self, func: Any, args: Any, kwargs: Fields) -> Any:
        result = func(*args, **kwargs)
        source = args[1] if func is torch.ops.aten.copy_.default else args[0]
        if isinstance(source, Tensor) and is_plain(source) and is_plain(result):
            self._names.copied(source, result)
            layer, backward = self._names.of([])
            subject = f"{layer} (backward)" if backward else layer
            if _bits(result.dtype) < _bits(source.dtype):
                self._require_stored_wide(layer, subject, "a cast", result)
            elif self._names.is_buffer(source):
                self._require_stored_wide(layer, subject, "a buffer", source)
        return result

    def _require_stored_wide(self, layer: str, subject: str, name: str, tensor: Tensor) -> None:
        if _bits(tensor.dtype) < self._watcher.most_bits:
            step = {"step": name, "dtype": tensor.dtype, **_circumstances([tensor])}
            self._watcher.require_bits(layer, subject, step, _bits(tensor.dtype), is_stored=True)

    def _require_wide(self, call: Call) -> None:
        """Holds a step's first narrow operand to the mode. Parameters are exempt, since they are the given data."""
        narrow = [
            each
            for each in call.tensors
            if _bits(each.dtype) < self._watcher.most_bits and not isinstance(each, torch.nn.Parameter)
        ]
        if not narrow or not all(map(is_plain, call.tensors)):
            return
        dtype = narrow[0].dtype
        # Beside a wider operand, the step computes in the wider type. The narrow one was then only stored so.
        is_stored = any(
            each.dim() and each.is_floating_point() and each.itemsize > dtype.itemsize for each in call.tensors
        )
        step = {"step": name_of(call.func), "dtype": dtype, **_circumstances(call.tensors)}
        self._watcher.require_bits(call.layer, call.subject, step, _bits(dtype), is_stored)
