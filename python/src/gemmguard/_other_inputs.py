"""Calls a kernel and its reference on the inputs that the engine asks for: edges, and smaller ones after a failure."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from . import _jvm
from ._arrays import to_numpy, to_raw
from ._hard_data import EDGES, HardData, source_of
from ._requests import Request
from ._results import Misbehaved
from ._storages import Tensor, is_plain
from ._wire import Fields, Raw

# At a tie, an exact zero or a threshold, a gradient has several right values.
_NOT_FOR_GRADIENTS = ("zero", "constant", "tied", "masked", "thresholds", "sweep")

# A call's arguments by their names.
Named = dict[str, Any]


def edges_among(arguments: Named) -> dict[str, tuple[HardData, int]]:
    sources = {name: source_of(each) for name, each in arguments.items()}
    return {name: source for name, source in sources.items() if source and source[0].kind == EDGES}


class OtherInputs:
    """`request` makes the check of one call, and `runs` says whether the reference alone takes its arguments."""

    def __init__(self, arguments: Named, request: Callable[[Named], Request], runs: Callable[[Named], bool]) -> None:
        self._given, self._request, self._runs = arguments, request, runs
        self._calls: list[Named] = []

    def explore(self, fields: Fields, backward: bool) -> tuple[Fields, Named, int]:
        """Returns the verdict, the arguments that it is about, and the count of calls."""
        edges = edges_among(self._given)
        normal = {name: _like(self._given[name], data.arrays("normal")[at]) for name, (data, at) in edges.items()}
        first = self._given | normal
        asked, tensors = self._request(first)
        varied = {name: data.ends() for name, (data, at) in edges.items() if data.shapes[at] == data.shapes[0]}
        without = [word for data, _ in edges.values() for word in data.without]
        without += _NOT_FOR_GRADIENTS if backward else ()
        own = {"request": "explore", "varied": varied, "without": without}
        reply = _jvm.ask({**asked, **fields, **own}, tensors, self._answerer(first, fields))
        return reply, first if reply["call"] < 0 else self._calls[reply["call"]], 1 + len(self._calls)

    def shrink(self, fields: Fields) -> list[str]:
        """The lines with a small input that fails in the same way, if one is found."""
        tensors = {name: each for name, each in self._given.items() if isinstance(each, Tensor)}
        if not tensors or not all(map(_can_be_rebuilt, tensors.values())):
            return []
        types = {name: str(each.dtype) for name, each in tensors.items()}
        sent = [to_raw(name, each) for name, each in tensors.items()]
        asked = {"request": "shrink", "types": types, "settings": fields["settings"]}
        return list(_jvm.ask(asked, sent, self._answerer(self._given, fields))["example"])

    def _answerer(self, first: Named, fields: Fields) -> _jvm.Callback:
        def answer(asked: Fields, tensors: Sequence[Raw]) -> Request:
            values = dict(zip(asked["names"], map(to_numpy, tensors), strict=True))
            if not all(_may_get(self._given[name], each) for name, each in values.items()):
                return {"refused": True}, []
            arguments = first | {name: _like(first[name], each) for name, each in values.items()}
            self._calls.append(arguments)
            own, sent = self._checked(arguments)
            return {**own, **fields, "call": len(self._calls) - 1}, sent

        return answer

    def _checked(self, arguments: Named) -> Request:
        try:
            return self._request(arguments)
        except Misbehaved as fault:
            return {"findings": fault.findings}, []
        except Exception as error:
            return {"findings": [f"the kernel threw {error!r}"]} if self._runs(arguments) else {"refused": True}, []


def _can_be_rebuilt(tensor: Tensor) -> bool:
    """A literal has no strides, offset or gradient of its own."""
    is_whole_storage = tensor.numel() * tensor.itemsize == tensor.untyped_storage().nbytes()
    is_simple = tensor.itemsize > 1 and not tensor.is_complex() and tensor.dim() > 0 and tensor.numel() > 0
    return is_plain(tensor) and tensor.is_contiguous() and is_whole_storage and is_simple


def _may_get(given: Tensor, values: Any) -> bool:
    """On an accelerator, a size that a kernel does not expect can spoil the device for every later test."""
    source = source_of(given)
    has_range = source is not None and source[0].shapes[source[1]] == source[0].shapes[0]
    least, most = source[0].between if source and has_range else (-math.inf, math.inf)
    is_in_range = not ((values < least) | (values > most)).any()
    return is_in_range and (given.device.type == "cpu" or values.shape == tuple(given.shape))


def _like(model: Tensor, values: Any) -> Tensor:
    return torch.tensor(values, dtype=model.dtype, device=model.device, requires_grad=model.requires_grad)
