"""The calls of one operator at one place and size, and which of them still need a look."""

import enum
import math
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from ._turns import CALLS_OF_A_PASS, Turns
from ._wire import Fields

# Exact or undecided data says nothing of the arithmetic, so later calls are tried.
_MOST_TRIES = 4
_MOST_NUMBERS = 8
_MOST_SUSPECTS = 16


class Look(enum.Enum):
    """What one call gets."""

    # The cheap check of all its elements, and a verdict on a sample.
    SAMPLE = enum.auto()
    # The same, on operands of zeros, which settles nothing.
    SAMPLE_OF_ZEROS = enum.auto()
    # The cheap check, and a verdict only if an element stands out.
    SCREEN = enum.auto()
    NONE = enum.auto()


@dataclass
class Sample:
    """The replies about one call. There are none if it could not be judged."""

    replies: list[Future[Fields]] | None
    is_of_zeros: bool = False
    # That call, and the later ones in which the screen found nothing.
    calls: int = 1
    # The later calls that nothing looked at.
    unchecked_calls: int = 0

    def _statuses(self) -> set[str]:
        return {each.result()["status"] if not each.exception() else "failed" for each in self.replies or ()}

    @property
    def is_decided(self) -> bool:
        return self.replies is not None and "skipped" not in self._statuses()

    @property
    def is_telling(self) -> bool:
        """Whether a sample of other data would add nothing."""
        if self.replies is None or "failed" in self._statuses():
            return True
        is_exact = all(not each.result()["figures"].get("maxAbsolute") for each in self.replies)
        return self.is_decided and not (is_exact or self.is_of_zeros)


@dataclass
class Work:
    turns: Turns
    multiply_adds: float = 0
    samples: list[Sample] = field(default_factory=list)
    # Samples of what a screen found, each of which stands for its own call alone.
    suspects: list[Sample] = field(default_factory=list)
    # The largest error that the screen found and had sampled.
    cleared: float = 0
    sampled_in_pass: int = 0
    _numbers: set[Any] = field(default_factory=set)
    _calls_since_sample: int = 0
    _is_settled: bool = False

    @property
    def calls(self) -> int:
        return sum(each.calls + each.unchecked_calls for each in (*self.samples, *self.suspects))

    @property
    def judged_calls(self) -> int:
        return sum(each.calls for each in (*self.samples, *self.suspects) if each.is_decided)

    @property
    def unchecked_repeats(self) -> int:
        """The calls that nothing looked at, after a sample that was decided."""
        return sum(each.unchecked_calls for each in self.samples if each.is_decided)

    @property
    def is_settled(self) -> bool:
        """Whether it needs no more samples. This blocks until the latest one has its verdict."""
        if self.samples and not self._is_settled:
            tries = sum(not each.is_of_zeros for each in self.samples)
            self._is_settled = tries >= _MOST_TRIES or self.samples[-1].is_telling
        return self._is_settled

    @property
    def can_be_judged(self) -> bool:
        return self.samples[-1].replies is not None

    @property
    def has_only_warmed_up(self) -> bool:
        return len(self.samples) == 1 and self.samples[0].is_of_zeros

    def is_in_first_pass(self, passes: int, first_real_pass: int) -> bool:
        if not passes:
            return self._calls_since_sample < CALLS_OF_A_PASS
        return passes <= max(1, first_real_pass, self.sampled_in_pass)

    def has_new(self, numbers: Any) -> bool:
        """Whether these plain numbers are yet to be sampled. Another exponent, say, may choose another kernel."""
        return numbers not in self._numbers and len(self._numbers) < _MOST_NUMBERS

    def add(self, sample: Sample, numbers: Any, passes: int) -> None:
        self.samples.append(sample)
        self._numbers.add(numbers)
        self.sampled_in_pass, self._calls_since_sample = passes, 0

    @property
    def takes_suspects(self) -> bool:
        return len(self.suspects) < _MOST_SUSPECTS

    def clear_up_to(self, error: float) -> None:
        self.cleared = max(self.cleared, error) if math.isfinite(error) else self.cleared

    def count_screened(self) -> None:
        self.samples[-1].calls += 1
        self._calls_since_sample += 1

    def count_unchecked(self) -> None:
        self.samples[-1].unchecked_calls += 1
