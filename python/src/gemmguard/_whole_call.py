"""One `assert_computes`: the check itself or its edges, and after a failure the module and the input to blame."""

import contextlib
import functools
import time
from typing import Any

from . import _computes, _jvm, _submodules
from ._expected import Function
from ._other_inputs import Named, OtherInputs, edges_among
from ._requests import Request
from ._results import GemmGuardError, Misbehaved, ModuleSearch, Result, require, result_of
from ._wire import Fields, Raw

# Shrinking has a second, so a slower check would get too few tries.
_SLOWEST_TO_SHRINK = 0.3


class WholeCall:
    def __init__(
        self, kernel: Function, reference: Function, args: Any, kwargs: Fields, has_mode: bool, where: Any
    ) -> None:
        self._kernel, self._reference, self._has_mode, self._where = kernel, reference, has_mode, where
        self._names = _computes.input_names(reference, len(args))
        self._given = dict(zip(self._names, args, strict=True)) | kwargs
        self.has_edges = bool(edges_among(self._given))

    def _split(self, named: Named) -> tuple[tuple[Any, ...], Fields]:
        keywords = {name: each for name, each in named.items() if name not in self._names}
        return tuple(named[name] for name in self._names), keywords

    def _request(self, backward: bool, named: Named) -> Request:
        __tracebackhide__ = True
        args, kwargs = self._split(named)
        return _computes.request(self._kernel, self._reference, args, kwargs, backward, self._has_mode, self._where)

    def _reference_takes(self, named: Named) -> bool:
        """Whether the reference passes for its own kernel, so that an exception was the real kernel's."""
        args, kwargs = self._split(named)
        try:
            _computes.request(self._reference, self._reference, args, kwargs, False, self._has_mode, self._where)
        except Exception:
            return False
        return True

    def _others(self, named: Named, backward: bool) -> OtherInputs:
        return OtherInputs(named, functools.partial(self._request, backward), self._reference_takes)

    def check(self, fields: Fields, backward: bool) -> Result:
        __tracebackhide__ = True
        if self.has_edges and backward:
            # Gradients get fewer edges, so the values are first checked alone, on all of them.
            self.check(fields, backward=False)
        reply, named, seconds = self._verdict(fields, backward)
        lines = reply["message"].split("\n")
        if reply["status"] == "failed" and "maxAbsolute" in reply["figures"] and reply["findings"]:
            search = self._locate(named, fields, backward)
            if search.has_found:
                # The module's own diagnosis replaces the one that was guessed from the whole model's errors.
                lines = [line for line in lines if line.strip() not in reply["diagnosis"]]
            example = self._others(named, backward).shrink(fields) if seconds < _SLOWEST_TO_SHRINK else []
            lines += [search.text, *(f"  {line}" for line in example)]
        require(reply["status"], "\n".join(filter(None, [*lines, *reply["advice"]])))
        return result_of(reply)

    def _verdict(self, fields: Fields, backward: bool) -> tuple[Fields, Named, float]:
        """Also returns the arguments that it is about, and about how long one call on them takes."""
        __tracebackhide__ = True
        start = time.perf_counter()
        asked: Request
        try:
            if self.has_edges:
                reply, named, calls = self._others(self._given, backward).explore(fields, backward)
                return reply, named, (time.perf_counter() - start) / calls
            asked = self._request(backward, self._given)
        except Misbehaved as fault:
            operation = _computes.name_of(self._reference)
            asked = {"request": "misbehaved", "operation": operation, "findings": fault.findings}, []
        except Exception as error:
            # The report of a red test must not be green.
            with contextlib.suppress(GemmGuardError):
                _jvm.ask({**fields, "request": "refuse", "reason": f"{type(error).__name__}: {error}"})
            raise
        seconds = time.perf_counter() - start
        return _jvm.ask({**asked[0], **fields}, asked[1]), self._given, seconds

    def _locate(self, named: Named, fields: Fields, backward: bool) -> ModuleSearch:
        def judge_aside(own: Fields, tensors: list[Raw]) -> Fields:
            shared = {key: fields[key] for key in ("settings", "mode")}
            return _jvm.ask({**own, **shared, "request": "compare-aside", "golden": False}, tensors)

        args, kwargs = self._split(named)
        try:
            return _submodules.locate(
                self._kernel, self._reference, args, kwargs, backward, self._has_mode, judge_aside
            )
        except Exception as error:
            return ModuleSearch(f"The search for the module that fails could not run: {error}")
