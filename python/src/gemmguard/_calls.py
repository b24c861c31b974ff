"""One call of an operator under watch: what tells it from others, and whether it can be judged."""

import functools
import re
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_map_only

from . import _samplers, _steps
from ._storages import is_plain
from ._tracer import name_of
from ._wire import Fields

Tensor = torch.Tensor

# Operators that hold products, whether or not a sampler exists for them.
HOLDS_PRODUCTS = re.compile(
    r"(^|_|:)(add|badd|baddb|addb|b|s|hsp)?mm(_|$)|gemm|matmul|(^|_|:)(bi|tri|q)?linear(?!\dd)|conv(?!ert)|attention"
    r"|transformer|rnn|lstm|gru|einsum|tensordot|^(inner|vdot|linalg_multi_dot)$"
)


class Call(NamedTuple):
    func: Any
    args: Any
    kwargs: Fields
    tensors: list[Tensor]
    is_product: bool
    layer: str
    subject: str

    def run(self) -> Any:
        return self.func(*self.args, **self.kwargs)


def _settings(values: Any, is_pointwise: bool, numbers: list[Any]) -> tuple[Any, ...]:
    """What may choose a kernel. Plain numbers go into the list instead, since an optimiser has new ones each step."""
    found: list[Any] = []
    for each in values:
        if isinstance(each, Tensor):
            found.append((each.shape, each.stride(), each.dtype, each.device) if is_plain(each) else type(each))
        elif isinstance(each, list | tuple):
            found.append(_settings(each, is_pointwise, numbers))
        elif isinstance(each, float) or (is_pointwise and isinstance(each, int)):
            numbers.append(each)
        else:
            found.append(each if isinstance(each, int | str | torch.dtype) else type(each))
    return tuple(found)


@functools.cache
def _is_pointwise(func: Any) -> bool:
    return torch.Tag.pointwise in getattr(func, "tags", ()) or "_foreach_" in name_of(func)


def is_real(tensor: Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def has_only_zeros(tensors: list[Tensor]) -> bool:
    """Whether one of the main operands is all zeros, as in a warm-up."""
    real = [each for each in tensors if is_plain(each) and each.is_floating_point() and each.itemsize > 1]
    rank = max((each.dim() for each in real), default=0)
    with _disable_current_modes():
        return any(not each.any() for each in real if each.dim() == rank)


def why_unseen(call: Call) -> str | None:
    name = name_of(call.func)
    if not all(map(is_plain, call.tensors)):
        return f"{name} on sparse, nested, meta or subclassed tensors"
    if name in _samplers.PRODUCTS:
        return None
    if "::" in name or not isinstance(call.func, torch._ops.OpOverload):
        return f"{name} is a custom operator; assert_computes holds it to a reference"
    if name.startswith(("_foreach_", "_fused_adam", "_fused_sgd")):
        return f"{name} works on lists of tensors; assert_computes takes it"
    if HOLDS_PRODUCTS.search(name) and not _steps.has_form(name):
        return f"{name} is a fused operator, whose products cannot be seen"
    return None


def settings_of(call: Call) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """Returns the call's layouts and options, and then its plain numbers."""
    numbers: list[Any] = []
    return _settings((*call.args, *call.kwargs.items()), _is_pointwise(call.func), numbers), tuple(numbers)


def as_before(call: Call) -> Call:
    """The call with copies of its tensors, if it may overwrite any. Batch norm does so without declaring it."""
    if why_unseen(call) or not (call.func._schema.is_mutable or "batch_norm" in name_of(call.func)):
        return call
    args, kwargs = tree_map_only(Tensor, lambda each: each.detach().clone(), (call.args, call.kwargs))
    return call._replace(args=args, kwargs=kwargs)
