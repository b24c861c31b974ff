"""A trace of a whole call: beside the formula, what it writes, what it holds, and which values leave PyTorch."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import _disable_current_modes

from ._operators import EXACT, PRODUCTS, RULES, OperatorArguments
from ._program import Program
from ._storages import Layout, Snapshot, Tensor, is_plain, no_bytes, wipe_unused
from ._tracer import Tracer, is_composite, name_of, only_views, tensors_in

# These write only the elements that an index or a mask selects.
_SELECTIVE = {
    *("index_put", "_index_put_impl", "index_copy", "index_add", "index_fill", "put"),
    *("scatter", "scatter_add", "scatter_reduce", "masked_fill", "masked_scatter"),
}
_SOURCES = ("values", "value", "source", "src")
_LEAVING = {"item", "tolist", "numpy", "__array__", "__float__", "__int__"}
_OPERATORS_BETWEEN_WIPES = 256


def _selected(func: Any, args: Any, kwargs: Any) -> Tensor:
    """Runs the operator with NaN for its source, which marks each element that it reaches."""
    given = dict(OperatorArguments(func, args, kwargs).all)
    target = given.pop("self")
    for name in given.keys() & _SOURCES:
        is_tensor = isinstance(given[name], Tensor)
        given[name] = torch.full(given[name].shape, torch.nan, device=given[name].device) if is_tensor else torch.nan
    marked: Tensor = func(torch.zeros(target.shape, device=target.device), **given)
    return marked.isnan()


def _with_memory(tensors: list[Tensor]) -> list[Tensor]:
    """Leaves out autograd's tensors of zeros, which have no storage."""
    return [each for each in tensors if not each._is_zerotensor()]


def _targets(func: Any, args: Any, kwargs: Any) -> list[Tensor]:
    schema = func._schema.arguments
    given = dict(zip((each.name for each in schema), args, strict=False)) | kwargs
    return tensors_in([given.get(each.name) for each in schema if each.alias_info and each.alias_info.is_write])


class CallTracer(Tracer):
    def __init__(
        self, program: Program, place: Callable[[list[Tensor]], str], recomputes: bool, scrap: set[Any]
    ) -> None:
        """Each storage that the call makes goes into the scrap, to be wiped before its memory is free."""
        super().__init__(program, place, recomputes)
        self._scrap = scrap
        self._operators = 0
        self._in_selective = False
        self._written: dict[Any, Tensor] = {}
        # The storages that the call used and did not make. The keys are weak, so a rule's temporary values drop out.
        self.met: weakref.WeakKeyDictionary[Any, Layout] = weakref.WeakKeyDictionary()
        self.overwritten = Snapshot()
        self.rounds_to_float32 = False
        self.multiplies_float32 = False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name, tensors = name_of(func), tensors_in(args, kwargs)
        if not all(map(is_plain, tensors)):
            return super().__torch_dispatch__(func, types, args, kwargs)
        if name == "lift_fresh":
            self._scrap.add(tensors[0].untyped_storage())
        older = [each for each in _with_memory(tensors) if each.untyped_storage() not in self._scrap]
        for each in older:
            self.met.setdefault(each.untyped_storage(), Layout.of(each if each._base is None else each._base))
        # A selective operator's decomposition may write the whole tensor, which must not be noted.
        was_in_selective = self._in_selective
        if func._schema.is_mutable and not (only_views(func) or is_composite(func) or was_in_selective):
            self._in_selective = self._note_writes(func, args, kwargs)
        try:
            result = super().__torch_dispatch__(func, types, args, kwargs)
        finally:
            self._in_selective = was_in_selective
        made = _with_memory(tensors_in(result))
        self._scrap.update(each.untyped_storage() for each in made if each.untyped_storage() not in self.met)
        self._note_types(name, tensors, made)
        self._operators += 1
        if self._operators % _OPERATORS_BETWEEN_WIPES == 0:
            wipe_unused(self._scrap)
        return result

    def _note_writes(self, func: Any, args: Any, kwargs: Any) -> bool:
        """Marks the bytes that the operator writes. Returns whether an index or a mask selects them."""
        targets = _targets(func, args, kwargs)
        for each in targets:
            self.program.overwrite(each)
        older = [each for each in targets if each.untyped_storage() in self.met]
        is_selective = bool(older) and name_of(func) in _SELECTIVE and "out" not in kwargs
        for each in older:
            storage = each.untyped_storage()
            self.overwritten.add(each)
            own = Layout.of(each).bytes_in(self._written.setdefault(storage, no_bytes(storage)))
            if is_selective:
                own |= _selected(func, args, kwargs)[..., None]
            else:
                own.fill_(True)
        return is_selective

    def _note_types(self, name: str, operands: list[Tensor], made: list[Tensor]) -> None:
        if name in RULES and name not in EXACT and any(each.dtype == torch.float32 for each in made):
            self.rounds_to_float32 = True
            if name in PRODUCTS and not self.program.is_outer_product(name, operands[0]):
                factors = operands[:2] if name == "convolution" else operands[-2:]
                self.multiplies_float32 |= any(self.widened_from(each) == torch.float32 for each in factors)

    def written(self, tensor: Tensor) -> Tensor | None:
        """Which of its elements the call wrote, if any."""
        mask = self._written.get(tensor.untyped_storage())
        if mask is None:
            return None
        elements = Layout.of(tensor).bytes_in(mask).any(-1)
        return elements if elements.any() else None


class Exits(TorchFunctionMode):
    """Remembers which value of the formula each Python number and NumPy array came from."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._left: list[tuple[Any, str, torch.dtype]] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        if getattr(func, "__name__", "") in _LEAVING and self._program.is_computed(args[0]):
            with _disable_current_modes():
                self._left.append((np.array(result), self._program.read(args[0]), args[0].dtype))
        return result

    @property
    def has_real(self) -> bool:
        return any(dtype.is_floating_point for _, _, dtype in self._left)

    def source_of(self, values: Any) -> tuple[str, torch.dtype] | None:
        for left, name, dtype in reversed(self._left):
            if dtype.is_floating_point == (values.dtype.kind == "f") and np.array_equal(left, values, equal_nan=True):
                return name, dtype
        return None
