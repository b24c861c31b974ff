"""After a model has failed, finds the first and innermost of its parts that fails alone."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from . import _computes
from ._arguments import Arguments
from ._expected import same_random_state
from ._holdings import Holdings
from ._results import ModuleSearch
from ._storages import Snapshot
from ._wire import Fields, Raw

Module = torch.nn.Module
Judge = Callable[[Fields, list[Raw]], Fields]


def _copied(args: Any, kwargs: Fields, backward: bool) -> Arguments:
    return Arguments([str(at) for at in range(len(args))], args, kwargs, backward, keeps_layout=True)


def _calls(kernel: Module, names: set[str], arguments: Arguments, backward: bool) -> list[tuple[str, Arguments]]:
    """The inputs that each part really gets, in the order in which the parts finish. So inner ones come first."""
    entered: list[Arguments] = []
    finished: list[tuple[str, Arguments]] = []

    def enter(_: Module, args: Any, kwargs: Fields) -> None:
        entered.append(_copied(args, kwargs, backward))

    def leave(name: str, *_: Any) -> None:
        finished.append((name, entered.pop()))

    holdings = Holdings(kernel)
    tensors = list(holdings.tensors().values())
    with contextlib.ExitStack() as undo:
        for name, part in kernel.named_modules():
            if name in names:
                undo.enter_context(part.register_forward_pre_hook(enter, with_kwargs=True))
                undo.enter_context(part.register_forward_hook(functools.partial(leave, name)))
        undo.enter_context(holdings.put_back())
        undo.enter_context(same_random_state(tensors))
        undo.callback(Snapshot(tensors).restore)
        arguments.call(kernel)
    return finished


def _verdicts(
    kernel: Module, reference: Module, arguments: Arguments, backward: bool, has_mode: bool, judge: Judge
) -> Iterator[tuple[str, Fields]]:
    own, wanted = dict(kernel.named_modules()), dict(reference.named_modules())
    for name, given in _calls(kernel, (own.keys() & wanted.keys()) - {""}, arguments, backward):
        has_gradient = backward and bool(given.leaves or any(each.requires_grad for each in wanted[name].parameters()))
        try:
            asked = _computes.request(own[name], wanted[name], given.args, given.kwargs, has_gradient, has_mode)
            yield name, judge(*asked)
        except Exception:
            # Two parts of one name may take or give other things, and then cannot be compared.
            yield name, {"status": "skipped"}


def locate(
    kernel: Any, reference: Any, args: Any, kwargs: Fields, backward: bool, has_mode: bool, judge: Judge
) -> ModuleSearch:
    """Only modules are searched, and no compiled ones, since those run whole."""
    if not (isinstance(kernel, Module) and isinstance(reference, Module)) or hasattr(kernel, "_orig_mod"):
        return ModuleSearch()
    statuses: dict[str, set[str]] = {}
    for name, reply in _verdicts(kernel, reference, _copied(args, kwargs, backward), backward, has_mode, judge):
        if reply["status"] == "failed":
            text = f"The first and innermost module that fails on its own inputs is {name}:\n{reply['message']}"
            return ModuleSearch(text, has_found=True)
        statuses.setdefault(reply["status"], set()).add(name)
    if not statuses:
        return ModuleSearch()
    undecided = f", and {len(statuses['skipped'])} could not be decided" if "skipped" in statuses else ""
    return ModuleSearch(f"No inner module fails on its own inputs{undecided}. Look at the model's own forward first.")
