"""Runs PyTorch code, and writes down what it computes. Operators without a rule go through PyTorch's decompositions."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ._operators import COUNTS, EXACT, PRODUCTS, RULES, OperatorArguments
from ._program import NotCovered, Program, Tensor
from ._real_forms import FORMS
from ._storages import is_plain

COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd

# These give a view or a Python value, and are not marked as views.
_COMPUTE_NOTHING = {"_unsafe_view", "_local_scalar_dense", "equal", "is_nonzero", "allclose", "is_same_size", "resize_"}

_EXACT_BUT_WRAPPING = {"_to_copy", "copy", "neg", "abs"}


def tensors_in(*nested: Any) -> list[Tensor]:
    return [each for each in tree_leaves(nested) if isinstance(each, Tensor)]


def name_of(func: Any) -> str:
    """The same for an operator that works in place. One from another library keeps that library's name."""
    name = str(func.__name__).partition(".")[0]
    return name.removesuffix("_") if getattr(func, "namespace", "aten") == "aten" else f"{func.namespace}::{name}"


def is_composite(func: Any) -> bool:
    """Whether its own C++ kernel calls other operators."""
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), COMPOSITE))


def only_views(func: Any) -> bool:
    return bool(func.is_view or torch.Tag.inplace_view in func.tags or func.overloadpacket.__name__ in _COMPUTE_NOTHING)


def _narrow_type(tensors: list[Tensor]) -> torch.dtype | None:
    return next((each.dtype for each in tensors if each.is_floating_point() and each.itemsize == 2), None)


@functools.cache
def _decompositions() -> dict[Any, Callable[..., Any]]:
    from torch._decomp import decomposition_table

    return decomposition_table


def _one_by_one(func: Any, args: Any, kwargs: Any) -> Any:
    """A `_foreach_` operator, as the plain one on each tensor of its lists."""
    name = name_of(func).removeprefix("_foreach_")
    results = []
    for at in range(max(len(each) for each in args if isinstance(each, list))):
        own = [each[at] if isinstance(each, list) else each for each in args]
        if name in ("addcmul", "addcdiv") and own[3:]:
            factor = own[3][at].item() if isinstance(own[3], Tensor) else own[3]
            results.append(getattr(torch, name)(*own[:3], value=factor))
        elif name in ("zero", "copy"):
            results.append(getattr(own[0].clone(), f"{name}_")(*own[1:]))
        else:
            plain = {"maximum": "clamp_min", "minimum": "clamp_max", "norm": "linalg_vector_norm"}.get(name, name)
            results.append(getattr(torch.ops.aten, plain)(*own, **kwargs))
        if func._schema.is_mutable:
            own[0].copy_(results[-1])
    return None if func._schema.is_mutable else results


@contextlib.contextmanager
def unfused() -> Iterator[None]:
    """Turns off the fast paths that hide a layer's steps."""
    before = torch.backends.mha.get_fastpath_enabled(), torch._C._get_cudnn_enabled(), torch._C._get_mkldnn_enabled()
    switches: list[Callable[[bool], None]] = [
        torch.backends.mha.set_fastpath_enabled,
        torch._C._set_cudnn_enabled,
        torch._C._set_mkldnn_enabled,
    ]
    try:
        for switch in switches:
            switch(False)
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            yield
    finally:
        for switch, was_on in zip(switches, before, strict=True):
            switch(was_on)


class Tracer(TorchDispatchMode):
    def __init__(
        self, program: Program, place: Callable[[list[Tensor]], str] = lambda _: "", recomputes: bool = False
    ) -> None:
        """The place is the module of an operator on some tensors. A backward pass recomputes each softmax."""
        super().__init__()
        self.program = program
        self._place = place
        self._inside: list[Any] = []
        self._step = ""
        self.recomputes = recomputes
        self.has_softmax = False
        self._narrow: torch.dtype | None = None
        self._widened: weakref.WeakKeyDictionary[Any, torch.dtype] = weakref.WeakKeyDictionary()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Nothing is compiled under this mode, and importing Dynamo takes seconds."""
        return False

    def again(self, value: Tensor) -> Tensor:
        copy = value.clone()
        with torch.utils._python_dispatch._disable_current_modes():
            self.program.write(copy, self.program("gemmguard.Again", value))
        return copy

    def widened_from(self, value: Tensor) -> torch.dtype:
        return value.dtype if value.itemsize == 2 else self._widened.get(value.untyped_storage(), value.dtype)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name, tensors = name_of(func), tensors_in(args, kwargs)
        if not all(map(is_plain, tensors)):
            raise NotCovered(f"{name} on sparse, nested, meta or subclassed tensors is not covered")
        if only_views(func) and not is_composite(func):
            return func(*args, **kwargs)
        if torch.Tag.nondeterministic_seeded in func.tags and "attention" not in name and name != "dropout":
            raise NotCovered(f"{name} is random, and so has no formula; is a module in training mode?")
        self.program.follow(tensors)
        if not self._inside:
            place = self._place(tensors)
            is_product = name in PRODUCTS or name in ("_grouped_mm", "convolution_backward")
            label = place if place and is_product else f"{name} in {place}" if place else name
            self._step = label if place else self.program.unique(label)
        if not any(each.is_floating_point() or each.is_complex() or self.program.is_computed(each) for each in tensors):
            return (
                self._as_run(func, args, kwargs) if tensors or name not in RULES else self._by_rule(func, args, kwargs)
            )
        self.has_softmax |= name == "_softmax"
        if name in FORMS and func not in self._inside:
            with self._within(func, None):
                result = FORMS[name](self, OperatorArguments(func, args, kwargs))
                if result is not NotImplemented:
                    is_in_place = func._schema.is_mutable and isinstance(result, Tensor)
                    return kwargs.get("out", args[0]).copy_(result) if is_in_place else result
        if name in RULES:
            return self._by_rule(func, args, kwargs)
        if not any(each.is_floating_point() or each.is_complex() for each in tensors) or name in COUNTS:
            return self._as_run(func, args, kwargs)
        return self._decomposed(func, args, kwargs)

    def _as_run(self, func: Any, args: Any, kwargs: Any) -> Any:
        """Sizes, indices and masks are taken as this run gives them."""
        result = func(*args, **kwargs)
        for each in tensors_in(result):
            self.program.freeze(each)
        return result

    def _by_rule(self, func: Any, args: Any, kwargs: Any) -> Any:
        program, name, tensors = self.program, name_of(func), tensors_in(args, kwargs)
        program.step = self._step
        if func._schema.is_mutable:
            for each in tensors:
                program.read(each)
        result = func(*args, **kwargs)
        results = tensors_in(result)
        if all(each.numel() == 0 for each in results):
            return result
        real = [each for each in tensors if each.is_floating_point()]
        program.narrow = _narrow_type(results[:1]) or self._narrow
        values = RULES[name](program, OperatorArguments(func, args, kwargs), tuple(results) if results[1:] else result)
        program.narrow = None
        narrow = {self.widened_from(each) for each in real if each.dim()} & {torch.float16, torch.bfloat16}
        for each, value in zip(results, [values] if isinstance(values, str) else values, strict=True):
            if value is None:
                program.freeze(each)
                continue
            stored = self._narrow if self._narrow and each.dtype == torch.float32 else each.dtype
            keeps_type = name in EXACT and all(source.dtype == each.dtype for source in real)
            is_widened = name in EXACT and all(source.itemsize < each.itemsize for source in real)
            # Selecting integers changes none, but a cast or a negation may wrap them around.
            stays = (keeps_type or is_widened) and (each.is_floating_point() or name not in _EXACT_BUT_WRAPPING)
            program.write(each, value if stays else program.rounded(value, stored))
            if narrow and each.dtype == torch.float32:
                self._widened[each.untyped_storage()] = next(iter(narrow))
        return result

    @contextlib.contextmanager
    def _within(self, func: Any, narrow: torch.dtype | None) -> Iterator[None]:
        outer, self._narrow = self._narrow, narrow or self._narrow
        self._inside.append(func)
        try:
            with self:
                yield
        finally:
            self._inside.pop()
            self._narrow = outer

    def _decomposed(self, func: Any, args: Any, kwargs: Any) -> Any:
        if func not in self._inside:
            # A decomposition widens 16 bits first, which many of the kernels that it stands for do not.
            with self._within(func, None if is_composite(func) else _narrow_type(tensors_in(args))):
                result = self._by_pytorch(func, args, kwargs)
            if result is not NotImplemented:
                return result
        raise NotCovered(self._not_covered(func))

    def _by_pytorch(self, func: Any, args: Any, kwargs: Any) -> Any:
        if func.namespace == "prims":
            return func.impl_aten(*args, **kwargs)
        if func.__name__.startswith("_foreach_"):
            return _one_by_one(func, args, kwargs)
        if is_composite(func):
            return func._op_dk(COMPOSITE, *args, **kwargs)
        if func in _decompositions():
            return _decompositions()[func](*args, **kwargs)
        if (
            func.namespace == "aten"
            and func.overloadpacket.__name__.endswith("_")
            and hasattr(torch.ops.aten, name_of(func))
        ):
            return args[0].copy_(getattr(torch.ops.aten, name_of(func))(*args, **kwargs))
        return NotImplemented

    def _not_covered(self, func: Any) -> str:
        name = name_of(func).removeprefix("prims::")
        step = "" if self._step.startswith(name) and " in " not in self._step else f", in {self._step},"
        return f"the operator {name}{step} is not covered"
