"""Which of a kernel's tensors stands for one that the reference holds."""

from collections.abc import Callable

import torch

from ._holdings import Holdings
from ._storages import Snapshot, Tensor


class Side:
    """What one function holds, before the kernel's call and after it."""

    def __init__(self, holdings: Holdings, snapshot: Snapshot) -> None:
        self.before = holdings.held
        self.after = self.before
        self._holdings = holdings
        self._snapshot = snapshot

    def look_again(self) -> None:
        self.after = self._holdings.held_now()

    def now(self, name: str) -> Tensor | None:
        return self.after[name].tensor if name in self.after else None

    def was(self, name: str) -> Tensor | None:
        """The tensor with the values that it had before the call."""
        return self._snapshot.of(self.before[name].tensor) if name in self.before else None

    def is_changed(self, name: str) -> bool:
        before = self.before[name].tensor if name in self.before else None
        return self.now(name) is not before or (before is not None and not self._snapshot.is_unchanged(before))


# A tensor of either side. The reference's own stands for itself where the kernel shares it.
Place = tuple[Side, str]


class Counterparts:
    """Make it before the kernel runs, and call `look_again` afterwards."""

    def __init__(self, of_reference: Holdings, of_kernel: Holdings) -> None:
        self.snapshot = Snapshot([*of_reference.tensors().values(), *of_kernel.tensors().values()])
        self.reference = Side(of_reference, self.snapshot)
        self.kernel = Side(of_kernel, self.snapshot)
        self._shared = set(map(id, of_reference.tensors().values()))
        self._taken: set[str] = set()

    def look_again(self) -> None:
        self.reference.look_again()
        self.kernel.look_again()

    def _likeness(self, name: str, path: str, own: str) -> tuple[bool, bool, bool]:
        left, right = self.reference.was(name), self.kernel.was(own)
        is_equal = left is right
        if left is not None and right is not None:
            is_equal = left.dtype == right.dtype and torch.equal(left.cpu(), right.cpu())
        has_path = bool(path) and (self.kernel.before.get(own) or self.kernel.after[own]).path == path
        return own == name, has_path and is_equal, has_path or (is_equal and left is not None)

    def _twins(self, name: str) -> list[str]:
        """The kernel's own tensors that had the same shape, or that are new as well."""
        shape = getattr(self.reference.was(name), "shape", None)
        return [
            own
            for own in self.kernel.before | self.kernel.after
            if own not in self._taken and getattr(self.kernel.was(own), "shape", None) == shape
            if own not in self.kernel.before or id(self.kernel.before[own].tensor) not in self._shared
        ]

    def of(self, paths: dict[str, str], is_used: Callable[[Side, str], bool]) -> dict[str, Place]:
        """The counterpart of each of the reference's tensors.

        That is the tensor itself, if the kernel used it. Otherwise it is the kernel's tensor with the same name or
        values, and failing that the next one in order that the kernel used.
        """
        found = {name: (self.reference, name) for name in paths if is_used(self.reference, name)}
        for by_order in (False, True):
            for name, path in ((name, path) for name, path in paths.items() if name not in found):
                twins = self._twins(name)
                if by_order:
                    chosen = [own for own in twins if name in self.reference.before and is_used(self.kernel, own)]
                else:
                    chosen = [own for own in twins if any(self._likeness(name, path, own))]
                if chosen:
                    best = max(chosen, key=lambda own: (*self._likeness(name, path, own), is_used(self.kernel, own)))
                    found[name] = self.kernel, best
                    self._taken.add(best)
        return {name: found.get(name, (self.reference, name)) for name in paths}

    def namesakes(self, name: str) -> list[Place]:
        """The tensors that must not change if the reference leaves this one alone. Others may be working space."""
        held = self.reference.before[name]
        own = [each for each, twin in self.kernel.before.items() if held.is_registered and twin.path == held.path]
        return [(self.reference, name), *((self.kernel, each) for each in own if each not in self._taken)]
