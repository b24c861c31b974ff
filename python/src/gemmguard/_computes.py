"""Holds a whole call of any function to a plain PyTorch reference, which is traced into a formula."""

import functools
import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from ._arguments import Arguments
from ._arrays import DTYPES, circumstances, to_raw
from ._expected import (
    Expected,
    Function,
    Value,
    as_array,
    same_random_state,
)
from ._kernel_run import KernelRun, Pair, spelt_place
from ._masks import Masks
from ._program import Program
from ._results import GemmGuardError, Misbehaved
from ._storages import Tensor, poison_free_memory
from ._tracer import tensors_in
from ._wire import Fields, Raw


def name_of(reference: Function) -> str:
    return str(getattr(reference, "__name__", type(reference).__name__)).strip("<>")


def input_names(reference: Function, count: int) -> list[str]:
    try:
        listed = inspect.signature(getattr(reference, "forward", reference)).parameters.values()
    except (TypeError, ValueError):
        listed = {}.values()
    names = [each.name for each in listed if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return [names[at] if at < len(names) else f"input {at}" for at in range(count)]


def _kind(own: Any) -> str:
    if isinstance(own, torch.dtype):
        return "real numbers" if own.is_floating_point else "booleans" if own == torch.bool else "integers"
    kinds = {"f": "real numbers", "V": "real numbers", "b": "booleans", "i": "integers", "u": "integers"}
    return kinds.get(own.kind, "something else")


def _exact_faults(name: str, value: Value, own: Any) -> Iterator[str]:
    """What the formula cannot see: a type of another kind, and the bits of an integer that float64 does not hold."""
    wanted = _kind(value.plain.dtype if value.dtype is None else value.dtype)
    if _kind(own.dtype) != wanted:
        yield f"{name} holds {_kind(own.dtype)}, where the reference gives {wanted}"
    elif wanted != "real numbers":
        values, plain = own.cpu().numpy() if isinstance(own, Tensor) else own, value.plain
        plain = plain[np.ix_(*value.part)] if value.part else plain
        differs = np.array(values.astype(object) != plain.astype(object), bool)
        if value.formula is not None:
            differs &= values.astype(np.float64) == plain.astype(np.float64)
        if value.judged is not None:
            differs &= value.judged.numpy()
        if differs.any():
            first = tuple(np.argwhere(differs)[0])
            yield f"{spelt_place(name, first)} is {values[first]}, not {plain[first]}"
        elif value.dtype is not None and isinstance(own, Tensor) and own.itemsize > value.dtype.itemsize:
            yield f"{name} is a tensor of {_spelt(own.dtype)}, where the reference gives {_spelt(value.dtype)}"


def _spelt(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def _formula_of(name: str, value: Value, own: Any, program: Program, may_be_computed: bool) -> str | None:
    """A real number that no tensor gave is a constant, unless Python itself computed it from one."""
    if value.formula is not None or value.dtype is not None or value.plain.dtype.kind != "f":
        return value.formula
    if not isinstance(own, Tensor) and np.array_equal(own, value.plain, equal_nan=True):
        return None
    if may_be_computed:
        raise GemmGuardError(f"the reference computes {name} outside PyTorch, so it has no budget; return a tensor")
    return program.given(torch.from_numpy(value.plain), name)


def _results(pairs: list[Pair], program: Program, may_be_computed: bool) -> tuple[list[Raw], Fields]:
    """The kernel's values, and by their names the reference's types."""
    results, types, faults = [], {}, []
    for name, value, given in pairs:
        own = given.detach() if isinstance(given, Tensor) else as_array(name, given)
        wrong = list(_exact_faults(name, value, own))
        faults += wrong
        formula = None if wrong else _formula_of(name, value, own, program, may_be_computed)
        if formula is not None:
            if value.judged is not None:
                formula = program("gemmguard.Judged", formula, program.given(value.judged))
            results.append(to_raw(program.result(formula, name), own))
            # A Python number has no type of its own.
            is_typed = value.dtype is not None and hasattr(given, "dtype")
            types[results[-1].name] = DTYPES[_spelt(value.dtype)] if value.dtype and is_typed else results[-1].dtype
    if faults:
        raise Misbehaved(faults)
    return results, types


def request(
    kernel: Function, reference: Function, args: Any, kwargs: Fields, backward: bool, has_mode: bool, where: Any = None
) -> tuple[Fields, list[Raw]]:
    __tracebackhide__ = True
    copies = functools.partial(Arguments, input_names(reference, len(args)), args, kwargs, backward)
    program = Program(has_plain_outer_products=not has_mode)
    masks = Masks(where)
    expected = Expected(reference, functools.partial(copies, keeps_layout=False), backward, program, masks)
    arguments = copies(keeps_layout=True)
    run = KernelRun(kernel, arguments, expected)
    tensors = tensors_in(arguments.values(), list(run.holdings.tensors().values()))
    values = [*expected.returned.values(), *expected.argument_gradients.values()]
    for size in {int(np.prod(each.shape)) * each.dtype.itemsize for each in values if each.dtype}:
        poison_free_memory(size, tensors[0].device if tensors else torch.device("cpu"))
    with expected.holdings.put_back(), run.holdings.put_back(), same_random_state(tensors):
        try:
            pairs = run.pairs(backward)
            for name, value, own in pairs:
                value.judged = masks.of(name, tuple(own.shape) if isinstance(own, Tensor) else value.shape)
            masks.require_used()
            results, types = _results(pairs, program, expected.has_untraced_numbers)
        finally:
            run.counterparts.snapshot.restore()
    if not results or not program.inputs:
        raise GemmGuardError("the reference must take a tensor, and give or write one, neither of them empty")
    # The name of an only result is not shown, but one that was written needs it.
    is_only_written = len(results) == 1 and results[0].name.endswith("after the call")
    fields, sent = program.request(name_of(reference) + (f"/{results[0].name}" if is_only_written else ""), results)
    data_types = [DTYPES[_spelt(each)] for each in expected.data_types]
    where = circumstances(next((own for _, _, own in pairs if isinstance(own, Tensor)), None))
    return {**fields, **where, "referenceTypes": types, "dataTypes": data_types}, sent
