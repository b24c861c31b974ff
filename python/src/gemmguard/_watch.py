"""Judges every product that a PyTorch model runs inside a block."""

import fnmatch
import threading
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from types import TracebackType
from typing import Any

from . import _context, _jvm
from ._asserts import Profile
from ._results import GemmGuardError, Result, require, result_of
from ._wire import Fields, Raw

# Samples wait for the JVM while the model runs on, but only so many.
_MOST_WAITING = 64


class Watch:
    """A block under watch. Once it has ended, `results` has each check and `unseen` what could not be checked."""

    def __init__(self, model: Any, mode: str, layers: Mapping[str, str], profile: Profile) -> None:
        self.results: list[Result] = []
        self.unseen: list[str] = []
        self._model = model
        self._mode = mode
        self._layers = layers
        self._profile = profile

    def __enter__(self) -> "Watch":
        from ._interceptor import Interceptor

        self._settings = _context.current_settings(self._profile)
        for mode in {self._mode, *self._layers.values()}:
            _jvm.ask({"request": "validate", "mode": mode, "settings": self._settings})
        self._pending: list[Future[Fields]] = []
        self._room = threading.Semaphore(_MOST_WAITING)
        self._judge = ThreadPoolExecutor(1, "gemmguard")
        self._interceptor = Interceptor(self._model, self._submit)
        self._interceptor.start()
        return self

    def _submit(self, layer: str, subject: str, fields: Fields, tensors: list[Raw]) -> None:
        mode = next((own for pattern, own in self._layers.items() if fnmatch.fnmatchcase(layer, pattern)), self._mode)
        naming = {"subject": subject, "golden": False, "rerun": _context.rerun()}
        self._room.acquire()
        pending = self._judge.submit(_jvm.ask, {**fields, **naming, "mode": mode, "settings": self._settings}, tensors)
        pending.add_done_callback(lambda _: self._room.release())
        self._pending.append(pending)

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        __tracebackhide__ = True
        unseen = self._interceptor.stop()
        self._judge.shutdown(cancel_futures=kind is not None)
        if kind is not None:
            return
        replies = [pending.result() for pending in self._pending]
        self.results = [result_of(reply) for reply in replies]
        for subject, reason in unseen:
            _jvm.ask({"request": "unseen", "subject": subject, "reason": reason, "settings": self._settings})
        undecided = [(each.subject, each.notes[0]) for each in self.results if each.status == "skipped"]
        self.unseen = [f"{subject}: {reason}" for subject, reason in (*unseen, *undecided)]
        failed = [each for each in self.results if each.status == "failed"]
        if failed:
            advice = next(reply["advice"] for reply in replies if reply["status"] == "failed")
            lines = dict.fromkeys(f"{each.subject}: {each.findings[0]}" for each in failed)
            require("failed", "\n".join([*lines, "", failed[0].message, *advice, "", str(self)]))
        if not any(each.status == "passed" for each in self.results):
            require("failed", f"nothing was checked in this block\n{self}")
        if self.unseen:
            print(self)

    def __str__(self) -> str:
        counts = (sum(each.status == status for each in self.results) for status in ("passed", "failed"))
        heading = "GemmGuard watch: {} passed, {} failed, each on a sample of its elements.".format(*counts)
        return "\n".join([heading, *(["Not checked:"] if self.unseen else []), *(f"  {line}" for line in self.unseen)])


def watch(
    model: Any = None, mode: str = "fp32", *, layers: Mapping[str, str] | None = None, profile: Profile = None
) -> Watch:
    """Judges each matmul, linear layer, convolution and attention in a `with` block, forward and backward.

    The model gives the layers' names. `layers` maps names, with wildcards, to modes of their own. The block ends in
    AssertionError on a finding, and also if nothing was checked.
    """
    if model is not None and not hasattr(model, "named_modules"):
        raise GemmGuardError(f"watch takes a torch.nn.Module, not {type(model).__name__}")
    return Watch(model, mode, layers or {}, profile)
