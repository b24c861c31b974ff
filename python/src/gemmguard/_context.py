"""The settings and the test that checks go under. The pytest plugin fills them in."""

import itertools
import json
import multiprocessing
import os
import shlex
import sys
import threading
from collections.abc import Sequence

from ._wire import Fields

# Carries the settings to workers that are spawned, and so inherit no memory.
_FOR_WORKERS = "GEMMGUARD_SESSION"

settings: dict[str, str] = {}
_owner = 0
_root = ""
_options: Sequence[str] = ()
_test = ""
_thread = threading.main_thread()
_checks = itertools.count(1)

# Whether the latest hard data that this test drew were edges. They have no goldens, and so no numbers.
is_on_edges = False

# While a test and its fixtures run, why its checks were undecided. It ends as a skip once its later checks have run.
undecided: list[str] | None = None


def configure(given: dict[str, str], root: str = "", options: Sequence[str] = ()) -> None:
    global settings, _owner, _root, _options
    settings, _owner, _root, _options = given, os.getpid(), root, options
    os.environ[_FOR_WORKERS] = json.dumps(given)


def is_worker() -> bool:
    """Whether this process was forked or spawned by the one that reports."""
    return _owner != os.getpid() if _owner else multiprocessing.parent_process() is not None


def enter_test(node: str) -> None:
    global _test, _thread, _checks, is_on_edges
    is_on_edges = False
    _test, _thread, _checks = node, threading.current_thread(), itertools.count(1)


def defer(reason: str) -> bool:
    """Whether a test has taken note of an undecided check."""
    if undecided is None or is_worker():
        return False
    undecided.append(reason)
    return True


def current_settings(profile: str | os.PathLike[str] | None = None) -> dict[str, str]:
    own = {} if profile is None else {"profile": os.fspath(profile)}
    if own and os.path.isfile(own["profile"]):
        own["profile"] = os.path.abspath(own["profile"])
    shared = json.loads(os.environ.get(_FOR_WORKERS, "{}")) if is_worker() else settings
    return {f"gemmguard.{key}": value for key, value in {**shared, **own}.items()}


def rerun() -> str:
    """It works from any folder, and keeps the options that the session was given."""
    return shlex.join(["pytest", os.path.join(_root, _test), *_options]) if _test and not is_worker() else ""


def _caller() -> str:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}"


def naming(name: str | None, golden: bool | None, has_edges: bool = False) -> Fields:
    """A test's checks are numbered. Those of a pool arrive in any order, so their inputs tell them apart.

    A worker may outlive the test that started it, so its checks go under the function that makes them. Outside a test,
    only a named check can have a golden.
    """
    test = _test if not is_worker() else _caller() if current_settings() else ""
    if has_edges or is_on_edges:
        subject = name or (f"{test} on edges" if test else "result")
        return {"subject": subject, "name": subject, "golden": False, "onEdges": True, "rerun": rerun()}
    unordered = bool(test) and (is_worker() or threading.current_thread() is not _thread)
    count = 1 if unordered else next(_checks)
    subject = name or (test + (f" #{count}" if count > 1 else "") if test else "result")
    return {
        "subject": subject,
        "name": subject,
        "unordered": unordered and not name,
        "golden": golden if name or test else bool(golden),
        "rerun": rerun(),
    }
