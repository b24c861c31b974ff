"""Judges every product that a PyTorch model runs inside a block."""

import contextlib
import fnmatch
import threading
import warnings
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from types import TracebackType
from typing import Any

from . import _context, _jvm
from ._advice import Advice, advice_of
from ._asserts import Profile
from ._results import GemmGuardError, Result, require, result_of
from ._wire import Fields, Raw

# Samples wait for the JVM while the model runs on, but only so many.
_MOST_WAITING = 64


class Watch:
    """A block under watch. Once it has ended, `results` has each check, and `unseen` what could not be checked.

    If bits were asked for, `advice` has each layer's, on a sample of its first forward product.
    """

    def __init__(self, model: Any, mode: str, layers: Mapping[str, str], profile: Profile, question: Fields) -> None:
        self.results: list[Result] = []
        self.unseen: list[str] = []
        self.advice: dict[str, Advice] = {}
        self._question = question
        self._model = model
        self._mode = mode
        self._layers = layers
        self._profile = profile

    def __enter__(self) -> "Watch":
        from ._interceptor import Interceptor

        self._settings = _context.current_settings(self._profile)
        for mode in {self._mode, *self._layers.values()}:
            _jvm.ask({"request": "validate", "mode": mode, **self._question, "settings": self._settings})
        self._pending: list[Future[Fields]] = []
        self._advising: dict[str, Future[Fields]] = {}
        self._room = threading.Semaphore(_MOST_WAITING)
        self._judge = ThreadPoolExecutor(1, "gemmguard")
        self._interceptor = Interceptor(self._model, self._submit)
        self._interceptor.start()
        return self

    def _submit(self, layer: str, subject: str, fields: Fields, tensors: list[Raw]) -> None:
        mode = next((own for pattern, own in self._layers.items() if fnmatch.fnmatchcase(layer, pattern)), self._mode)
        naming = {"subject": subject, "golden": False, "watched": True, "rerun": _context.rerun()}
        self._room.acquire()
        pending = self._judge.submit(_jvm.ask, {**fields, **naming, "mode": mode, "settings": self._settings}, tensors)
        pending.add_done_callback(lambda _: self._room.release())
        self._pending.append(pending)
        is_forward_product = subject == layer and fields["operation"] != "attention"
        if self._question["bits"] is not None and is_forward_product and layer not in self._advising:
            asked = {**fields, **self._question, "request": "advise", "settings": self._settings}
            self._advising[layer] = self._judge.submit(_jvm.ask, asked, tensors)

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        __tracebackhide__ = True
        unseen = self._interceptor.stop()
        self._judge.shutdown(cancel_futures=kind is not None)
        if kind is not None:
            return
        replies = [pending.result() for pending in self._pending]
        self.results = [result_of(reply) for reply in replies]
        for layer, advising in self._advising.items():
            try:
                self.advice[layer] = advice_of(advising.result())
            except GemmGuardError as refusal:
                unseen.append((layer, f"no advice: {refusal}"))
        for subject, reason in unseen:
            _jvm.ask({"request": "unseen", "subject": subject, "reason": reason, "settings": self._settings})
        undecided = [(each.subject, each.notes[0]) for each in self.results if each.status == "skipped"]
        self.unseen = [f"{subject}: {reason}" for subject, reason in (*unseen, *undecided)]
        failed = [each for each in self.results if each.status == "failed"]
        if failed:
            advice = next(reply["advice"] for reply in replies if reply["status"] == "failed")
            lines = dict.fromkeys(f"{each.subject}: {each.findings[0]}" for each in failed)
            spoiled = [each.subject for each in self.results if "notFiniteShare" in each.figures]
            if spoiled:
                # One NaN reaches every later layer, and those say nothing new.
                later = {each.subject for each in failed if "notFiniteShare" in each.figures}
                own = (f"{each.subject}: {each.findings[0]}" for each in failed if each.subject not in later)
                lines = dict.fromkeys([f"{spoiled[0]} is the first layer that is not finite", *own])
            first = f"The sizes and places below are those of the sample of {failed[0].subject}:"
            require("failed", "\n".join([*lines, "", first, failed[0].message, *advice, "", str(self)]))
        if not any(each.status == "passed" for each in self.results):
            refusal_fields = {"request": "refuse", "subject": "watch", "reason": "nothing was checked in this block"}
            with contextlib.suppress(GemmGuardError):
                _jvm.ask({**refusal_fields, "settings": self._settings})
            require("failed", f"nothing was checked in this block\n{self}")
        for pattern in self._layers:
            if not fnmatch.filter((each.subject.removesuffix(" (backward)") for each in self.results), pattern):
                warnings.warn(f"no layer that was judged matches {pattern!r}", stacklevel=2)
        if self.unseen:
            print(self)

    def __str__(self) -> str:
        counts = (sum(each.status == status for each in self.results) for status in ("passed", "failed"))
        heading = "GemmGuard watch: {} passed, {} failed, each on a sample of its elements.".format(*counts)
        lines = [heading, *(["Not checked:"] if self.unseen else []), *(f"  {line}" for line in self.unseen)]
        if self.advice:
            lines.append("The fastest mode that keeps {bits} bits on an emulated {gpu}:".format(**self._question))
        for layer, advice in self.advice.items():
            best = next((each for each in advice.modes if each["meets"]), None)
            figures = "{mode}, with {effectiveBits:.1f} bits and a published speed-up of {speedup:.1f}"
            lines.append(f"  {layer}: {figures.format(**best) if best else 'none does'}")
        return "\n".join(lines)


def watch(
    model: Any = None,
    mode: str = "fp32",
    *,
    layers: Mapping[str, str] | None = None,
    profile: Profile = None,
    bits: float | None = None,
    gpu: str = "h100",
) -> Watch:
    """Judges each matmul, linear layer, convolution and attention in a `with` block, forward and backward.

    The model gives the layers' names. `layers` maps names, with wildcards, to modes of their own. The block ends in
    AssertionError on a finding, and also if nothing was checked. With `bits`, each layer also gets advice
    for the `gpu`.
    """
    if model is not None and not hasattr(model, "named_modules"):
        raise GemmGuardError(f"watch takes a torch.nn.Module, not {type(model).__name__}")
    return Watch(model, mode, layers or {}, profile, {"bits": bits, "gpu": gpu})
