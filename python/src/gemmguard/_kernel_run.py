"""Calls the kernel, and pairs what it gives and writes with what the reference does."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ._arguments import Arguments
from ._counterparts import Counterparts, Place, Side
from ._cuts import take
from ._expected import (
    Expected,
    Function,
    Value,
    as_array,
    gradient_leaves,
    gradients,
    is_same,
)
from ._holdings import Holdings, module_of
from ._results import GemmGuardError, Misbehaved
from ._storages import Layout, Snapshot, Tensor, bytes_of, differences
from ._tracer import tensors_in

# A name, what the reference gave, and what the kernel did.
Pair = tuple[str, Value, Any]

_MOST_LISTED = 8


def _shape(name: str, own: Any) -> tuple[int, ...]:
    return tuple((own if isinstance(own, Tensor) else as_array(name, own)).shape)


def _returned(expected: dict[str, Value], got: dict[str, Any]) -> list[Pair]:
    # Two mappings may list the same keys in another order.
    got = {name: got[name] for name in expected if name in got} if got.keys() <= expected.keys() else got
    shapes = [value.shape for value in expected.values()], [_shape(name, own) for name, own in got.items()]
    if shapes[0] != shapes[1]:
        raise Misbehaved([f"the reference gives tensors of the shapes {shapes[0]}, and the kernel {shapes[1]}"])
    return [(name, value, own) for (name, value), own in zip(expected.items(), got.values(), strict=True)]


def spelt_place(name: str, index: Any) -> str:
    return f"{name}[{', '.join(str(int(each)) for each in index)}]" if len(index) else name


def _changes(name: str, before: Tensor, now: Any, written: Tensor | None) -> Iterator[str]:
    if not isinstance(now, Tensor) or (now.shape, now.dtype) != (before.shape, before.dtype):
        yield f"the kernel removed {name} or changed its shape or type, which the reference leaves alone"
        return
    changed = differences(before, now)
    changed = changed if written is None else changed & ~written.to(changed.device)
    if changed.any():
        first = tuple(changed.nonzero()[0])
        yield (
            f"the kernel changed {int(changed.sum())} of the elements of {name} that the reference leaves alone:"
            f" {spelt_place(name, first)} was {before[first].item():.9g}, and is {now[first].item():.9g}"
        )


class KernelRun:
    """The kernel's call, on arguments that are laid out as the user's are."""

    def __init__(self, kernel: Function, arguments: Arguments, expected: Expected) -> None:
        self._kernel, self._arguments, self._expected = kernel, arguments, expected
        self.holdings = Holdings(kernel)
        self.counterparts = Counterparts(expected.holdings, self.holdings)
        self._given = {
            name: each.copy() if isinstance(each, np.ndarray) else each for name, each in arguments.values().items()
        }
        self._snapshot = Snapshot(tensors_in(self._given))
        self._layouts = [(each.untyped_storage(), name, Layout.of(each)) for name, each in self._given_tensors()]

    def _given_tensors(self) -> list[tuple[str, Tensor]]:
        return [(name, each) for name, each in self._given.items() if isinstance(each, Tensor)]

    def pairs(self, backward: bool) -> list[Pair]:
        __tracebackhide__ = True
        expected = self._expected
        pairs = _returned(expected.returned, self._arguments.call(self._kernel))
        now = self._arguments.values()
        self.counterparts.look_again()
        written = [(name, value, now.get(name)) for name, value in expected.written_arguments.items()]
        gradient_pairs = self._gradients([*pairs, *written]) if backward else []
        twins = self.counterparts.of(self._paths(expected.written_held), Side.is_changed)
        for name, value in expected.written_held.items():
            side, own = twins[name]
            # A kernel need not write a tensor that the reference only caches, if it has no place for one.
            is_cached = name not in expected.holdings.held and not self.holdings.has_container_of(expected.paths[name])
            if side.now(own) is not None or not is_cached:
                written.append((name, value, side.now(own)))
        if faults := [*self._changed_arguments(now), *self._stray_writes(), *self._changed_holdings(twins)]:
            raise Misbehaved(faults)
        return [*pairs, *map(_written_part, written), *gradient_pairs]

    def _paths(self, values: dict[str, Value]) -> dict[str, str]:
        return {name: self._expected.paths.get(name, "") for name in values}

    def _gradients(self, outputs: list[Pair]) -> list[Pair]:
        expected = self._expected
        seeded = [(own, value.seed) for _, value, own in outputs if value.seed is not None and isinstance(own, Tensor)]
        seeded = [(own, seed) for own, seed in seeded if own.shape == seed.shape]
        reached = {id(each) for each in gradient_leaves(own for own, _ in seeded)}
        places = self.counterparts.of(
            self._paths(expected.held_gradients), lambda side, name: id(side.now(name)) in reached
        )
        twins = {name: side.before[own].tensor for name, (side, own) in places.items()}
        module = module_of(self._kernel)
        own = {id(each) for each in module.parameters()} if module is not None else set()
        for name, twin in twins.items():
            if own and id(twin) not in own | reached:
                raise GemmGuardError(f"the kernel has no parameter {name}, nor another one that stands for it")
        wanted = [(name, value, self._arguments.leaves[name]) for name, value in expected.argument_gradients.items()]
        wanted += [(name, value, twins[name]) for name, value in expected.held_gradients.items()]
        found = gradients(seeded, {str(at): leaf for at, (_, _, leaf) in enumerate(wanted)})
        return [(f"gradient of {name}", value, found[str(at)]) for at, (name, value, _) in enumerate(wanted)]

    def _changed_arguments(self, now: dict[str, Any]) -> Iterator[str]:
        for name, before in self._given.items():
            value = self._expected.written_arguments.get(name)
            if (value is not None and value.written is None) or name in self._expected.removed:
                continue
            if isinstance(before, Tensor):
                yield from _changes(name, self._snapshot.of(before), now.get(name), value.written if value else None)
            elif not is_same(before, now.get(name)):
                yield f"the kernel changed {name}, which the reference leaves alone"

    def _stray_writes(self) -> Iterator[str]:
        for storage, before in self._snapshot.bytes.items():
            if storage.nbytes() == len(before):
                changed = bytes_of(storage) != before
                sharing = [(name, layout) for own, name, layout in self._layouts if own is storage]
                for _, layout in sharing:
                    layout.bytes_in(changed).fill_(False)
                if changed.any():
                    yield f"the kernel wrote outside {sharing[0][0]}, into the larger tensor that it is a view of"

    def _changed_holdings(self, twins: dict[str, Place]) -> Iterator[str]:
        for name in self._expected.read:
            value = self._expected.written_held.get(name)
            if (value is not None and value.written is None) or name in self._expected.removed:
                continue
            for side, own in self.counterparts.namesakes(name) if value is None else [twins[name]]:
                before = side.was(own)
                if before is not None and side.is_changed(own):
                    yield from _changes(name, before, side.now(own), value.written if value else None)
                    break


def _written_part(pair: Pair) -> Pair:
    name, value, own = pair
    if own is None or _shape(name, own) != value.shape:
        left = "nothing" if own is None else _shape(name, own)
        raise Misbehaved([f"the reference leaves a tensor of the shape {value.shape} in {name}, and the kernel {left}"])
    if value.written is None:
        return f"{name} after the call", value, own
    part = ", ".join(_spelt_places(places, size) for places, size in zip(value.part, value.shape, strict=True))
    return f"{name}[{part}] after the call", value, take(own.detach(), *value.part)


def _spelt_places(places: list[int], size: int) -> str:
    if places[-1] - places[0] + 1 == len(places):
        return ":" if len(places) == size else f"{places[0]}:{places[-1] + 1}"
    return str(places) if len(places) <= _MOST_LISTED else f"the {len(places)} written"
