"""The tensors that a function holds beside its arguments: in modules, optimisers, caches and closures."""

import contextlib
import functools
import inspect
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import torch

from ._nested import attributes
from ._storages import Tensor, is_plain

# Limits on the search's depth and on a container's length. A reference's trace finds the tensors beyond them.
_DEEPEST = 5
_LONGEST = 1 << 14
_MISSING = object()
_OF_EVERY_MODULE = frozenset(vars(torch.nn.Module()))


class Held(NamedTuple):
    tensor: Tensor
    # Its name without the leading variable. A kernel's tensor and the reference's are paired by this.
    path: str
    is_registered: bool = False


class _Reached(NamedTuple):
    name: str
    path: str
    thing: Any
    depth: int


def module_of(function: Any) -> torch.nn.Module | None:
    owner = getattr(function, "__self__", function)
    return owner if isinstance(owner, torch.nn.Module) else None


def _joined(name: str, part: str) -> str:
    return f"{name}{part}".lstrip(".").replace("_orig_mod.", "")


def _has_tensors(things: list[Any]) -> bool:
    """It meets each object once, since a closure may lead to a whole test runner."""
    seen: dict[int, Any] = {}
    for _ in range(_DEEPEST):
        if any(isinstance(each, Tensor) for each in things):
            return True
        fresh = {id(each): each for each in things if id(each) not in seen}
        seen |= fresh
        things = [part for each in fresh.values() for part in _parts(each)][:_LONGEST]
    return False


def _parts(thing: Any) -> Iterable[Any]:
    if isinstance(thing, list | tuple):
        return thing
    return (thing if isinstance(thing, dict) else attributes(thing) or {}).values()


def _content(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None


class Holdings:
    """A function's tensors, as they are when this is made."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self.held: dict[str, Held] = {}
        # The paths of the containers and objects that were searched, except modules.
        self.containers: set[str] = set()
        # The made-up names of the tensors that the search missed and a trace found.
        self._nameless: set[str] = set()
        self._undo: list[Callable[[], None]] = []
        self._seen: dict[int, Any] = {}
        self._waiting = deque([_Reached("", "", function, 0)])
        while self._waiting:
            self._visit(self._waiting.popleft())

    def tensors(self) -> dict[str, Tensor]:
        return {name: each.tensor for name, each in self.held.items()}

    def held_now(self) -> dict[str, Held]:
        """Searches the function again, to see what a call has assigned. No search finds the nameless, so they stay."""
        nameless = {name: each for name, each in self.held.items() if name in self._nameless}
        return Holdings(self._function).held | nameless

    def has_container_of(self, path: str) -> bool:
        """Whether something that could hold a new tensor at this path is here."""
        return any(path[: step.start()] in self.containers for step in re.finditer(r"[.\[]|^", path))

    def _visit(self, reached: _Reached) -> None:
        thing = reached.thing
        if id(thing) in self._seen or reached.depth > _DEEPEST:
            return
        self._seen[id(thing)] = thing
        if isinstance(thing, Tensor):
            self.add(reached.name, Held(thing, reached.path))
        elif isinstance(thing, torch.nn.Module):
            self._add_module(reached)
        elif inspect.ismethod(thing):
            self._waiting.append(reached._replace(thing=thing.__self__))
        elif isinstance(thing, functools.partial):
            bound = {f"bound {at}": each for at, each in enumerate(thing.args)}
            self._add_variables(reached, {reached.name: thing.func, **bound, **thing.keywords})
        elif inspect.isfunction(thing):
            self._add_function(reached)
        elif isinstance(thing, dict | list | tuple):
            self._add_container(reached)
        elif not inspect.isclass(thing) and not inspect.ismodule(thing):
            self._add_object(reached)

    def _reach(self, parent: _Reached, step: str, thing: Any, deeper: int) -> None:
        names = _joined(parent.name, step), _joined(parent.path, step)
        self._waiting.append(_Reached(*names, thing, parent.depth + deeper))

    def add(self, name: str, held: Held) -> None:
        tensor = held.tensor
        if not is_plain(tensor):
            return
        self.held[name] = held
        gradient, data = tensor.grad if tensor.is_leaf else None, tensor.data
        if gradient is not None and is_plain(gradient) and id(gradient) not in self._seen:
            self._seen[id(gradient)] = gradient
            self.held[f"{name}.grad"] = Held(gradient, f"{held.path}.grad", held.is_registered)

        def undo() -> None:
            if tensor.numel() and not tensor.is_set_to(data):
                tensor.data = data
            if tensor.is_leaf and tensor.grad is not gradient:
                tensor.grad = gradient

        self._undo.append(undo)

    def add_nameless(self, tensor: Tensor) -> None:
        name = f"held tensor {len(self._nameless) + 1} ({'x'.join(map(str, tensor.shape)) or 'one number'})"
        self.add(name, Held(tensor, ""))
        self._nameless.add(name)

    def _add_module(self, reached: _Reached) -> None:
        for inner, part in reached.thing.named_modules():
            prefix = f".{inner}" if inner else ""
            for table in (part._parameters, part._buffers):
                self._keep(table, None, always=True)
                for key, each in table.items():
                    if each is not None and id(each) not in self._seen:
                        self._seen[id(each)] = each
                        name, path = (_joined(start, f"{prefix}.{key}") for start in reached[:2])
                        self.add(name, Held(each, path, True))
            self._keep(vars(part), None, always=True, but=_OF_EVERY_MODULE)
            for key in vars(part):
                if key not in _OF_EVERY_MODULE and not callable(vars(part)[key]):
                    self._reach(reached, f"{prefix}.{key}", vars(part)[key], 1)

    def _add_variables(self, reached: _Reached, variables: dict[str, Any]) -> None:
        self._waiting += [_Reached(name, "", each, reached.depth + 1) for name, each in variables.items()]

    def _add_function(self, reached: _Reached) -> None:
        function, inner = reached.thing, inspect.unwrap(reached.thing)
        if inner is not function:
            self._waiting.append(reached._replace(thing=inner))
            return
        if (function.__module__ or "").partition(".")[0] in ("torch", "gemmguard"):
            return
        code = function.__code__
        known = [name for name in code.co_names if name in function.__globals__]
        self._keep(function.__globals__, known)
        variables = {name: function.__globals__[name] for name in known}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            variables[name] = _content(cell)
            self._undo.append(functools.partial(_put_back_in_cell, cell, variables[name]))
        names = reversed(code.co_varnames[: code.co_argcount])
        defaults = dict(zip(names, reversed(function.__defaults__ or ()), strict=False))
        self._add_variables(reached, variables | defaults | (function.__kwdefaults__ or {}))

    def _add_container(self, reached: _Reached) -> None:
        thing = reached.thing
        if len(thing) > _LONGEST:
            return
        self.containers.add(reached.path)
        if isinstance(thing, dict):
            self._keep(thing, None)
        elif isinstance(thing, list):
            self._undo.append(functools.partial(_put_back_in_list, thing, list(thing)))
        for at, (key, each) in enumerate(thing.items() if isinstance(thing, dict) else enumerate(thing)):
            self._reach(reached, f"[{key if isinstance(key, str) else at!r}]", each, 0)

    def _add_object(self, reached: _Reached) -> None:
        thing = reached.thing
        own = attributes(thing) if not callable(thing) else getattr(thing, "__dict__", None)
        if own is not None:
            self.containers.add(reached.path)
            self._undo.append(functools.partial(_put_back_in_object, thing, dict(own)))
            for key, each in own.items():
                self._reach(reached, f".{key}", each, 1)

    def _keep(
        self, table: dict[Any, Any], keys: list[Any] | None, always: bool = False, but: frozenset[str] = frozenset()
    ) -> None:
        """Remembers some keys of a table, or all, for `put_back`. Unless `always`, only tensors' changes are undone."""
        before = {key: table[key] for key in (table if keys is None else keys) if key not in but}

        def undo() -> None:
            now = {key: table[key] for key in (table if keys is None else keys) if key in table and key not in but}
            changed = [key for key in before | now if before.get(key, _MISSING) is not now.get(key, _MISSING)]
            if keys is not None:
                changed = [key for key in changed if _has_tensors([before.get(key), now.get(key)])]
            elif changed and not (always or _has_tensors([before, now])):
                return
            for key in changed:
                if key in before:
                    table[key] = before[key]
                else:
                    del table[key]

        self._undo.append(undo)

    @contextlib.contextmanager
    def put_back(self) -> Iterator[None]:
        """Undoes what a block assigns to anything that holds tensors. A `Snapshot` restores their values."""
        try:
            yield
        finally:
            for undo in self._undo:
                undo()


def _put_back_in_cell(cell: Any, before: Any) -> None:
    if _content(cell) is not before and _has_tensors([before, _content(cell)]):
        cell.cell_contents = before


def _put_back_in_list(now: list[Any], before: list[Any]) -> None:
    if list(map(id, now)) != list(map(id, before)) and _has_tensors([*before, *now]):
        now[:] = before


def _put_back_in_object(thing: Any, before: dict[str, Any]) -> None:
    now = dict((attributes(thing) if not callable(thing) else vars(thing)) or {})
    changed = [key for key in before | now if before.get(key, _MISSING) is not now.get(key, _MISSING)]
    if changed and _has_tensors([list(before.values()), list(now.values())]):
        for key in changed:
            if key in before:
                object.__setattr__(thing, key, before[key])
            else:
                object.__delattr__(thing, key)
