"""The settings and the test that checks go under. The pytest plugin fills them in."""

import itertools
import os
import shlex

from ._wire import Fields

settings: dict[str, str] = {}
_test = ""
_checks = itertools.count(1)


def enter_test(node: str) -> None:
    global _test, _checks
    _test, _checks = node, itertools.count(1)


def current_settings(profile: str | os.PathLike[str] | None = None) -> dict[str, str]:
    own = {} if profile is None else {"profile": os.fspath(profile)}
    if own and os.path.isfile(own["profile"]):
        own["profile"] = os.path.abspath(own["profile"])
    return {f"gemmguard.{key}": value for key, value in {**settings, **own}.items()}


def rerun() -> str:
    return f"pytest {shlex.quote(_test)}" if _test else ""


def naming(name: str | None, golden: bool | None) -> Fields:
    """A test's checks are numbered. Outside a test, only a named check can have a golden."""
    count = next(_checks)
    subject = name or (_test + (f" #{count}" if count > 1 else "") if _test else "result")
    return {
        "subject": subject,
        "name": subject,
        "golden": golden if name or _test else bool(golden),
        "rerun": rerun(),
    }
