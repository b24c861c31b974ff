"""Judges every operator that a PyTorch model runs inside a block."""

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
from ._arrays import DTYPES
from ._asserts import Profile
from ._results import GemmGuardError, Result, require, result_of
from ._wire import Fields, Raw

# Samples wait for the JVM while the model runs on, but only so many.
_MOST_WAITING = 64
_MOST_LINES = 24


class Watch:
    """A block under watch. Once it has ended, `results` has each check, `unseen` what could not be checked,
    and `coverage` the shares of the multiply-adds and of the operators that were looked at and decided.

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
        self._known = {
            mode: _jvm.ask({"request": "validate", "mode": mode, **self._question, "settings": self._settings})
            for mode in {self._mode, *self._layers.values()}
        }
        self.most_bits: int = max(each["stepBits"] for each in self._known.values())
        self._modes: dict[str, str] = {}
        self._narrow: dict[str, Fields] = {}
        self._pending: list[Future[Fields]] = []
        self._advising: dict[str, Future[Fields]] = {}
        self._room = threading.Semaphore(_MOST_WAITING)
        self._judge = ThreadPoolExecutor(1, "gemmguard")
        self._interceptor = Interceptor(self._model, self)
        self._interceptor.start()
        return self

    def mode_of(self, layer: str) -> str:
        if layer not in self._modes:
            matching = (own for pattern, own in self._layers.items() if fnmatch.fnmatchcase(layer, pattern))
            self._modes[layer] = next(matching, self._mode)
        return self._modes[layer]

    def operand_bits(self, layer: str) -> int:
        return int(self._known[self.mode_of(layer)]["operandBits"])

    def require_bits(self, layer: str, subject: str, step: Fields, bits: int, is_stored: bool) -> None:
        """A value may be stored as any layer's operands are, and computed as its own layer's results are."""
        mode = self.mode_of(layer)
        least = min(each["storedBits"] for each in self._known.values()) if is_stored else self._known[mode]["stepBits"]
        # Each subject gets one finding. A step that computes in a narrow type replaces the cast before it.
        if bits < least and (subject not in self._narrow or (self._narrow[subject]["isStored"] and not is_stored)):
            dtype = DTYPES[str(step["dtype"]).removeprefix("torch.")]
            self._narrow[subject] = {**step, "dtype": dtype, "subject": subject, "mode": mode, "isStored": is_stored}

    def submit(self, layer: str, subject: str, request: tuple[Fields, list[Raw]], is_product: bool) -> Future[Fields]:
        fields, tensors = request
        mode = self.mode_of(layer) if is_product else self._known[self.mode_of(layer)]["stepMode"]
        naming = {"subject": subject, "golden": False, "watched": is_product, "rerun": _context.rerun()}
        self._room.acquire()
        pending = self._judge.submit(_jvm.ask, {**fields, **naming, "mode": mode, "settings": self._settings}, tensors)
        pending.add_done_callback(lambda _: self._room.release())
        self._pending.append(pending)
        is_forward_product = is_product and subject == layer and fields["operation"] != "attention"
        if self._question["bits"] is not None and is_forward_product and layer not in self._advising:
            asked = {**fields, **self._question, "request": "advise", "settings": self._settings}
            self._advising[layer] = self._judge.submit(_jvm.ask, asked, tensors)
        return pending

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        __tracebackhide__ = True
        unseen, self.coverage = self._interceptor.stop()
        self._judge.shutdown(cancel_futures=kind is not None)
        if kind is not None:
            return
        replies = [pending.result() for pending in self._pending]
        blamed = {reply["subject"] for reply in replies if reply["status"] == "failed"}
        narrow = {"request": "narrow-step", "rerun": _context.rerun(), "settings": self._settings}
        replies += [_jvm.ask({**step, **narrow}) for subject, step in self._narrow.items() if subject not in blamed]
        for subject, operator in self._interceptor.nans.origins[:1]:
            if not any(reply["status"] == "failed" and "notFiniteShare" in reply["figures"] for reply in replies):
                finding = f"most of the result of {operator} is NaN, and no later step drops that"
                replies.append(_jvm.ask({**narrow, "request": "misbehaved", "subject": subject, "findings": [finding]}))
        self.results = [result_of(reply) for reply in replies]
        for layer, advising in self._advising.items():
            try:
                self.advice[layer] = advice_of(advising.result())
            except GemmGuardError as refusal:
                unseen.append((layer, f"no advice: {refusal}"))
        for subject, reason in unseen:
            _jvm.ask({"request": "unseen", "subject": subject, "reason": reason, "settings": self._settings})
        undecided = [(each.subject, each.notes[0]) for each in self.results if each.status == "skipped"]
        self.unseen = [f"{subject}: {reason}" for subject, reason in dict.fromkeys((*unseen, *undecided))]
        failed = [each for each in self.results if each.status == "failed"]
        if failed:
            advice = next(reply["advice"] for reply in replies if reply["status"] == "failed")
            lines = dict.fromkeys(f"{each.subject}: {each.findings[0]}" for each in failed)
            spoiled = [each.subject for each in self.results if "notFiniteShare" in each.figures]
            if spoiled:
                # A NaN spreads to every later layer, so only the first is listed.
                later = {each.subject for each in failed if "notFiniteShare" in each.figures}
                own = (f"{each.subject}: {each.findings[0]}" for each in failed if each.subject not in later)
                lines = dict.fromkeys([f"{spoiled[0]} is the first layer that is not finite", *own])
            if len(lines) > _MOST_LINES:
                lines = dict.fromkeys(
                    [*list(lines)[:_MOST_LINES], f"and {len(lines) - _MOST_LINES} more; `results` has all"]
                )
            first = f"The sizes and places below are those of the sample of {failed[0].subject}:"
            require("failed", "\n".join([*lines, "", first, failed[0].message, *advice, "", str(self)]))
        is_empty = not any(each.status == "passed" for each in self.results)
        if is_empty or self.coverage.is_mostly_unseen:
            reason = "nothing was checked in this block" if is_empty else "most of this block's work was not checked"
            with contextlib.suppress(GemmGuardError):
                _jvm.ask({"request": "refuse", "subject": "watch", "reason": reason, "settings": self._settings})
            require("failed", f"{reason}\n{self}")
        for pattern in self._layers:
            if not fnmatch.filter((each.subject.removesuffix(" (backward)") for each in self.results), pattern):
                warnings.warn(f"no layer that was judged matches {pattern!r}", stacklevel=2)
        print(self)

    def __str__(self) -> str:
        counts = (sum(each.status == status for each in self.results) for status in ("passed", "failed"))
        heading = "GemmGuard watch: {} passed, {} failed, each on a sample of its elements.".format(*counts)
        lines = [heading, *(["Not checked:"] if self.unseen else []), *(f"  {line}" for line in self.unseen)]
        if self.advice:
            heading = (
                "The fastest mode that keeps {bits} bits in each layer alone, not end to end, on an emulated {gpu}:"
            )
            lines.append(heading.format(**self._question))
        for layer, advice in self.advice.items():
            best = next((each for each in advice.modes if each["meets"]), None)
            figures = "{mode}, with {effectiveBits:.1f} bits and a published speed-up of {speedup:.1f}"
            lines.append(f"  {layer}: {figures.format(**best) if best else 'none does'}")
        return "\n".join([*lines, str(self.coverage)])


def watch(
    model: Any = None,
    mode: str = "fp32",
    *,
    layers: Mapping[str, str] | None = None,
    profile: Profile = None,
    bits: float | None = None,
    gpu: str = "h100",
) -> Watch:
    """Judges each product, convolution, attention, norm, activation and sum in a `with` block, forward and backward.

    The model gives the layers' names. `layers` maps names, with wildcards, to modes of their own. The block ends in
    AssertionError on a finding, and also if most of its work was not checked. With `bits`, each layer also gets advice
    for the `gpu`.

    Each layer, shape, option and device is judged on a sample, such as 24 rows by 24 columns of a product. It is
    sampled again if one of PyTorch's precision switches changes, or if its data was zeros or undecided. A pass lasts
    until the model is called again; without a model, it is 256 calls of an operator. A product whose result is mostly
    NaN or infinite fails the block. So does any other step that gives mostly NaN, unless a later step drops it.
    """
    if model is not None and not hasattr(model, "named_modules"):
        raise GemmGuardError(f"watch takes a torch.nn.Module, not {type(model).__name__}")
    return Watch(model, mode, layers or {}, profile, {"bits": bits, "gpu": gpu})
