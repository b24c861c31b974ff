"""Which of a kernel's tensors stands for one that the reference holds."""

from collections.abc import Callable

import torch

from ._holdings import Held, Holdings, Snapshot
from ._storages import Tensor


class Counterparts:
    """Make it before the kernel runs, and ask it afterwards."""

    def __init__(self, reference: list[Held], kernel: Holdings) -> None:
        self._own = kernel.held
        self._before = {each: each.now() for each in (*reference, *kernel.held)}
        self.snapshot = Snapshot(each for each in self._before.values() if each is not None)
        self._shared = {id(self._before[each]) for each in reference}
        self._taken: set[Held] = set()

    def before(self, held: Held) -> Tensor | None:
        found: Tensor | None = self._before[held]
        return found

    def is_changed(self, held: Held) -> bool:
        before = self._before[held]
        return held.now() is not before or (before is not None and not self.snapshot.is_unchanged(before))

    def _likeness(self, wanted: Held, own: Held) -> tuple[bool, bool, bool]:
        left, right = self._before[wanted], self._before[own]
        is_equal = left is right or (
            left.dtype == right.dtype and torch.equal(self.snapshot.of(left).cpu(), self.snapshot.of(right).cpu())
        )
        return (
            own.name == wanted.name,
            is_equal,
            bool(own.name_in_module) and own.name_in_module == wanted.name_in_module,
        )

    def _twins(self, wanted: Held) -> list[Held]:
        """The kernel's own tensors of that shape."""
        shape = getattr(self._before[wanted], "shape", None)
        return [
            own
            for own in self._own
            if own not in self._taken and getattr(self._before[own], "shape", None) == shape
            if self._before[own] is None or id(self._before[own]) not in self._shared
        ]

    def of(self, wanted: list[Held], is_used: Callable[[Held], bool]) -> dict[Held, Held]:
        """Itself if the kernel used it. Otherwise by name or by values, and then the next in order that was used."""
        found = {each: each for each in wanted if is_used(each)}
        for by_order in (False, True):
            for each in (each for each in wanted if each not in found):
                twins = self._twins(each)
                named = [own for own in twins if own.name == each.name]
                alike = named or [own for own in twins if any(self._likeness(each, own))]
                chosen = list(filter(is_used, twins)) if by_order else alike
                if chosen:
                    found[each] = max(chosen, key=lambda own: (*self._likeness(each, own), is_used(own)))
                    self._taken.add(found[each])
        return {each: found.get(each, each) for each in wanted}

    def namesakes(self, wanted: Held) -> list[Held]:
        """Those that must stay as they are if the reference leaves its own alone. Others may be working space."""
        inside = wanted.name_in_module
        return [
            wanted,
            *(own for own in self._own if inside and own.name_in_module == inside and own not in self._taken),
        ]
