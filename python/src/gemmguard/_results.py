"""What a check ends in."""

import sys
import unittest
from dataclasses import dataclass
from typing import NamedTuple

from . import _context
from ._wire import Fields

_warned: set[str] = set()


class GemmGuardError(ValueError):
    """A check could not run: its arguments do not fit, or there is no Java runtime."""


class Misbehaved(Exception):
    """What is wrong with a kernel's call, beside its values."""

    def __init__(self, findings: list[str]) -> None:
        self.findings = findings


class Unseen(Exception):
    """Why `watch` cannot judge an operator."""


class Undecided(unittest.SkipTest):
    """A check ran and could not tell, which is never a pass. Test runners show it as a skip."""


@dataclass(frozen=True)
class Result:
    """One check. Its figures and facts have the keys of a saved run."""

    subject: str
    status: str
    findings: list[str]
    notes: list[str]
    figures: dict[str, float]
    facts: dict[str, str]
    message: str

    def __str__(self) -> str:
        return self.message


class ModuleSearch(NamedTuple):
    """What the search for a failed model's faulty module has to say, and whether it found one."""

    text: str = ""
    has_found: bool = False


def result_of(reply: Fields) -> Result:
    warning = reply["facts"].get("warning")
    # Under pytest, the session's last lines have the warnings.
    if warning and not _context.settings and warning not in _warned:
        _warned.add(warning)
        print(f"GemmGuard warns: {warning} ({reply['subject']})", file=sys.stderr)
    keys = ("subject", "status", "findings", "notes", "figures", "facts", "message")
    return Result(*(reply[key] for key in keys))


def require(status: str, message: str) -> None:
    __tracebackhide__ = True
    if status == "failed":
        raise AssertionError(message)
    if status != "passed" and not _context.defer(message):
        raise Undecided(message)
