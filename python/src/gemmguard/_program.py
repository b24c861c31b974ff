"""A function as ONNX operators on named values. It follows storages, so views and writes in place need no rules."""

import math
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import torch

from ._arrays import to_raw
from ._results import GemmGuardError
from ._wire import Fields, Raw

Tensor = torch.Tensor

# ONNX's numbers. Real values travel as doubles, and each narrow tensor is a cast there and back.
INT64, BOOL, DOUBLE = 7, 9, 11
TYPES = {
    torch.float32: 1,
    torch.float16: 10,
    torch.bfloat16: 16,
    torch.float8_e4m3fn: 17,
    torch.float8_e4m3fnuz: 18,
    torch.float8_e5m2: 19,
    torch.float8_e5m2fnuz: 20,
}
WRAPPING = {torch.bool: BOOL, torch.uint8: 2, torch.int8: 3, torch.int16: 5, torch.int32: 6}


class NotCovered(GemmGuardError):
    """The function has something that no formula states."""


class _StorageValue(NamedTuple):
    """A storage's value, with the layout of the tensor that filled it."""

    name: str
    shape: tuple[int, ...]
    order: tuple[int, ...]
    dtype: torch.dtype
    is_computed: bool


class _Choice(NamedTuple):
    """A top-k's instruction, and what it becomes once later steps follow its places."""

    shape: tuple[int, ...]
    instruction: Fields
    in_doubt: Fields


def _dense_order(tensor: Tensor) -> tuple[int, ...] | None:
    """The axes from the outermost in, if the tensor is all of its storage, once."""
    if tensor.storage_offset() or tensor.numel() * tensor.itemsize != tensor.untyped_storage().nbytes():
        return None
    if tensor.is_contiguous():
        return tuple(range(tensor.dim()))
    order = tuple(sorted(range(tensor.dim()), key=lambda axis: -tensor.stride(axis)))
    return order if tensor.permute(order).is_contiguous() else None


def _whole_storage(tensor: Tensor) -> Tensor:
    return tensor.detach().as_strided((tensor.untyped_storage().nbytes() // tensor.itemsize,), (1,), 0)


class Program:
    def __init__(self, has_plain_outer_products: bool = False) -> None:
        """A mode that nobody declared must not round an outer product, which is how rotary angles are made."""
        self._has_plain_outer_products = has_plain_outer_products
        self.step = ""
        # The 16-bit type of the operator in hand, in which its kernel may store what it computes on the way.
        self.narrow: torch.dtype | None = None
        self.instructions: list[Fields] = []
        self.inputs: list[Raw] = []
        self.names: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()
        self._has_doubles = False
        self._held: weakref.WeakKeyDictionary[Any, _StorageValue] = weakref.WeakKeyDictionary()
        self._choices: weakref.WeakKeyDictionary[Any, _Choice] = weakref.WeakKeyDictionary()
        self._as_results: weakref.WeakKeyDictionary[Any, _StorageValue] = weakref.WeakKeyDictionary()
        self._taken: set[str] = set()

    def unique(self, wanted: str) -> str:
        name, count = wanted, 1
        while name in self._taken:
            count += 1
            name = f"{wanted} #{count}"
        self._taken.add(name)
        return name

    def several(self, count: int, operator: str, *inputs: Any, **attributes: Any) -> list[str]:
        """An input is a value's name, a tensor, a number, a list of integers, or None."""
        names = [self._operand(each) for each in inputs]
        outputs = [f"%{len(self.instructions)}.{at}" for at in range(count)]
        # An operator on wide values rounds none of them to 16 bits, whatever the mode does with results.
        attributes["stored_in"] = TYPES[self.narrow] if self.narrow else DOUBLE
        instruction = {"operator": operator, "inputs": names, "outputs": outputs, "attributes": attributes}
        self.instructions.append({"name": self.step, **instruction})
        return outputs

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        return self.several(1, operator, *inputs, **attributes)[0]

    def _operand(self, given: Any) -> str:
        if given is None or isinstance(given, str):
            return given or ""
        if isinstance(given, Tensor):
            return self.read(given)
        if isinstance(given, Sequence):
            return self("Constant", value_ints=list(given))
        if isinstance(given, complex):
            raise NotCovered("complex numbers are not covered")
        return (
            self("Constant", value_double=given) if isinstance(given, float) else self("Constant", value_int=given + 0)
        )

    def is_outer_product(self, operator: str, left: Tensor) -> bool:
        """Whether a product is stated as a multiplication of elements."""
        is_outer = operator in ("mm", "bmm") and left.shape[-1] == 1 and left.dtype == torch.float32
        return is_outer and self._has_plain_outer_products

    def reshape(self, value: Any, shape: Sequence[int]) -> str:
        return self("Reshape", value, shape, allowzero=1)

    def _permuted(self, value: str, order: Sequence[int]) -> str:
        return value if list(order) == sorted(order) else self("Transpose", value, perm=list(order))

    def rounded(self, value: str, dtype: torch.dtype) -> str:
        """A narrow tensor is a rounding that a kernel may make too. Narrow integers wrap around."""
        if dtype in WRAPPING:
            return self("Cast", self("Cast", value, to=INT64), to=WRAPPING[dtype])
        self._has_doubles |= dtype == torch.float64
        if dtype not in TYPES or (dtype == torch.float32 and not self._has_doubles):
            return value
        return self("Cast", self("Cast", value, to=TYPES[dtype], saturate=0), to=DOUBLE)

    def given(self, tensor: Tensor, name: str = "constant") -> str:
        """The tensor's values as they are now."""
        if tensor.is_complex():
            raise NotCovered("complex numbers are not covered")
        if tensor.numel() == 0:
            return self("Expand", 0, tensor.shape)
        name = self.unique(name)
        self.inputs.append(to_raw(name, tensor))
        self._has_doubles |= tensor.dtype == torch.float64
        return self("Cast", name, to=DOUBLE) if tensor.is_floating_point() else name

    def choose(self, places: Tensor, doubt: str, otherwise: str, values: str) -> str:
        """The chosen values. Their doubt counts only if the trace goes on with this run's places, and so hides it."""
        name = self("Identity", values)
        in_doubt = {"operator": "Where", "inputs": [doubt, otherwise, values]}
        self._choices[places.untyped_storage()] = _Choice(tuple(places.shape), self.instructions[-1], in_doubt)
        return name

    def follow(self, tensors: list[Tensor]) -> None:
        for each in tensors:
            if choice := self._choices.get(each.untyped_storage()):
                choice.instruction.update(choice.in_doubt)

    def doubt_of(self, places: Tensor) -> str | None:
        choice = self._choices.get(places.untyped_storage())
        return choice.in_doubt["inputs"][0] if choice and choice.shape == places.shape else None

    def is_computed(self, tensor: Tensor) -> bool:
        held = self._held.get(tensor.untyped_storage())
        return held is not None and held.is_computed

    def _holding(self, tensor: Tensor) -> _StorageValue:
        storage = tensor.untyped_storage()
        if storage not in self._held:
            bases = (each for each in (tensor._base, tensor) if each is not None and each.dtype == tensor.dtype)
            base = next((each for each in bases if _dense_order(each) is not None), _whole_storage(tensor))
            name = self.given(base, self.names.get(storage, "constant"))
            self._held[storage] = _StorageValue(name, tuple(base.shape), _dense_order(base) or (), base.dtype, False)
        if self._held[storage].dtype != tensor.dtype:
            raise NotCovered("reading a tensor's bits as another type is not covered")
        return self._held[storage]

    def allow(self, tensor: Tensor, value: str) -> None:
        """Gives a frozen tensor another value, for where it is a result."""
        if (order := _dense_order(tensor)) is not None:
            self._as_results[tensor.untyped_storage()] = _StorageValue(
                value, tuple(tensor.shape), order, tensor.dtype, True
            )

    def read_result(self, tensor: Tensor) -> str:
        held = self._as_results.get(tensor.untyped_storage())
        return self._view(held, tensor) if held else self.read(tensor)

    def overwrite(self, tensor: Tensor) -> None:
        self._as_results.pop(tensor.untyped_storage(), None)

    def read(self, tensor: Tensor) -> str:
        return self._view(self._holding(tensor), tensor) if tensor.numel() else self("Expand", 0.0, tensor.shape)

    def _view(self, held: _StorageValue, tensor: Tensor) -> str:
        order = _dense_order(tensor)
        if (held.shape, held.order) == (tuple(tensor.shape), order):
            return held.name
        laid_out = self._permuted(held.name, held.order)
        if order is None:
            layout = {"sizes": list(tensor.shape), "strides": list(tensor.stride()), "offset": tensor.storage_offset()}
            return self("gemmguard.Strided", laid_out, **layout)
        back = [order.index(axis) for axis in range(tensor.dim())]
        return self._permuted(self.reshape(laid_out, [tensor.shape[axis] for axis in order]), back)

    def write(self, tensor: Tensor, value: str) -> None:
        if tensor.numel() == 0:
            return
        shape, order = tuple(tensor.shape), _dense_order(tensor)
        if order is None:
            held = self._holding(tensor)
            shape, order = (math.prod(held.shape),), (0,)
            places = torch.arange(shape[0]).as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
            flat = self.reshape(self._permuted(held.name, held.order), shape)
            value = self("ScatterElements", flat, self.given(places.flatten()), self.reshape(value, [-1]))
        self._held[tensor.untyped_storage()] = _StorageValue(value, shape, order, tensor.dtype, True)

    def freeze(self, tensor: Tensor) -> None:
        """From here on, the tensor is what this run made it."""
        if _dense_order(tensor) is None and self.is_computed(tensor):
            self.write(tensor, self.given(tensor))
        else:
            self._held.pop(tensor.untyped_storage(), None)

    def forget(self, storages: Iterable[Any]) -> None:
        """They have been given other values outside the trace."""
        for each in storages:
            self._held.pop(each, None)

    def result(self, value: Tensor | str, name: str) -> str:
        """Returns the name, made unique."""
        self.step = name = self.unique(name)
        self("Identity", value)
        self.instructions[-1]["outputs"] = [name]
        return name

    def request(self, operation: str, results: list[Raw]) -> tuple[Fields, list[Raw]]:
        """Asks for a verdict on a kernel's values of the results."""
        tensors = [*self.inputs, *results]
        fields = {"program": self.instructions, "roles": [each.name for each in tensors], "results": len(results)}
        return {"request": "compare", "operation": operation, **fields}, tensors
