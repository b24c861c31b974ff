"""Sees PyTorch's operators after autocast and autograd have had their say, and changes none of their results."""

import re
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from . import _samples
from ._layer_names import LayerNames
from ._results import GemmGuardError
from ._wire import Fields, Raw

Submit = Callable[[str, str, Fields, list[Raw]], None]

# Operators that hold products, whether or not a sampler exists for them.
_HOLDS_PRODUCTS = re.compile(
    r"(^|_)(add|badd|baddb|addb|b|s|hsp)?mm(_|$)|matmul|(^|_)(bi|tri|q)?linear(?!\dd)|conv(?!ert)|attention|transformer"
    r"|rnn|lstm|gru|einsum|tensordot|^(inner|vdot|linalg_multi_dot)$"
)


def _compiled_graphs() -> int:
    dynamo = sys.modules.get("torch._dynamo.utils")
    return int(dynamo.counters["stats"]["unique_graphs"]) if dynamo else 0


def _has_own_kernel(func: Any, tensors: list[torch.Tensor]) -> bool:
    """A device may run whole what others take apart, as MPS does a linear layer."""
    devices = {torch._C._dispatch_key_for_device(each.device.type) for each in tensors}
    return any(torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), device) for device in devices)


class Interceptor(TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(self, model: torch.nn.Module | None, submit: Submit) -> None:
        super().__init__()
        self._model = model
        self._submit = submit
        self._seen: set[tuple[Any, ...]] = set()
        self._unseen: dict[tuple[str, str], None] = {}
        self._kinds: dict[Any, str] = {}

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Otherwise compiled code would fall back to eager mode, whose results differ."""
        return True

    def start(self) -> None:
        self._names = LayerNames(self._model)
        TorchDispatchMode.__enter__(self)

    def stop(self) -> list[tuple[str, str]]:
        """Returns what could not be seen, as places and reasons."""
        TorchDispatchMode.__exit__(self, None, None, None)
        self._names.close()
        if _compiled_graphs():
            self._unseen["compiled regions", "torch.compile is in use, and what it fuses cannot be seen"] = None
        return list(self._unseen)

    def _kind(self, func: Any) -> str:
        name = func.__name__.partition(".")[0]
        if name == "_to_copy":
            return "copy"
        if name.rstrip("_") not in _samples.SAMPLERS and not _HOLDS_PRODUCTS.search(name):
            return "other"
        composite = torch._C.DispatchKey.CompositeImplicitAutograd
        is_composite = isinstance(func, torch._ops.OpOverload) and func.has_kernel_for_dispatch_key(composite)
        return "composite" if is_composite else name

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        kind = self._kinds.get(func) or self._kinds.setdefault(func, self._kind(func))
        if kind == "other":
            return func(*args, **kwargs)
        tensors = [each for each in (*args, *kwargs.values()) if isinstance(each, torch.Tensor)]
        if kind == "composite" and _has_own_kernel(func, tensors):
            kind = func.__name__.partition(".")[0]
        elif kind == "composite":
            # Under inference mode these arrive whole. Their own C++ kernel calls the operators that can be judged.
            with self:
                return func._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)
        plain = all(_samples.is_plain(each) for each in tensors)
        if kind == "copy":
            result = func(*args, **kwargs)
            if plain and _samples.is_plain(result):
                self._names.copied(args[0], result)
            return result
        layer, backward = self._names.of(tensors if plain else [])
        layouts = ((each.shape, each.stride(), each.dtype, each.device) for each in tensors if plain)
        key = (layer, backward, func, *layouts)
        if key in self._seen:
            return func(*args, **kwargs)
        self._seen.add(key)
        # An operator that works in place overwrites its bias.
        overwrites = plain and (kind.endswith("_") or kwargs.get("out") is args[0])
        before = (args[0].clone(), *args[1:]) if overwrites else args
        result = func(*args, **kwargs)
        subject = f"{layer} (backward)" if backward else layer
        try:
            if not plain:
                raise _samples.Unseen(f"{kind} on sparse, nested, meta or subclassed tensors")
            for fields, sent in _samples.of(kind.rstrip("_"), func, before, kwargs, result):
                self._submit(layer, subject, fields, sent)
        except (_samples.Unseen, GemmGuardError) as reason:
            self._unseen[subject, str(reason)] = None
        return result
