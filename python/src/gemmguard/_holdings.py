"""The tensors that a function holds beside its arguments: parameters, buffers, and those of its closure."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import torch

from ._nested import attributes
from ._samples import is_plain
from ._storages import Layout, Tensor, bytes_of, differences

# How far the search goes. A reference's trace shows the tensors that it misses.
_DEEPEST = 5
_LONGEST = 1024


class Held(NamedTuple):
    """A module may put another tensor in a buffer's place, so that is read anew each time."""

    name: str
    name_in_module: str
    now: Callable[[], Any]


def module_of(function: Any) -> torch.nn.Module | None:
    owner = getattr(function, "__self__", function)
    return owner if isinstance(owner, torch.nn.Module) else None


def _variables(function: Any) -> dict[str, Any]:
    code, found = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):
            found[name] = cell.cell_contents
    defaults = zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False)
    return {name: function.__globals__[name] for name in code.co_names if name in function.__globals__} | (
        found | dict(defaults) | (function.__kwdefaults__ or {})
    )


def _parts(name: str, thing: Any) -> dict[str, Any]:
    if isinstance(thing, functools.partial):
        return {name: thing.func, **{f"bound {at}": each for at, each in enumerate(thing.args)}, **thing.keywords}
    if inspect.ismethod(thing):
        return {name: thing.__self__}
    if inspect.isfunction(thing):
        inner = inspect.unwrap(thing)
        if inner is not thing:
            return {name: inner}
        return {} if (thing.__module__ or "").partition(".")[0] in ("torch", "gemmguard") else _variables(thing)
    if isinstance(thing, dict | list | tuple):
        items = thing.items() if isinstance(thing, dict) else enumerate(thing)
        pairs = enumerate(items if len(thing) <= _LONGEST else ())
        return {f"{name}[{key if isinstance(key, str) else at!r}]": each for at, (key, each) in pairs}
    own = vars(thing) if callable(thing) and hasattr(thing, "__dict__") and not inspect.isclass(thing) else None
    return {f"{name}.{key}".lstrip("."): each for key, each in (own or attributes(thing) or {}).items()}


class Holdings:
    def __init__(self, function: Any, modules: Iterable[torch.nn.Module] = ()) -> None:
        """The modules are those among the function's arguments."""
        self.held: list[Held] = []
        self._tables: list[dict[str, Any]] = []
        self._seen: dict[int, Any] = {}
        level = [("", function), *((type(each).__name__, each) for each in modules)]
        for _ in range(_DEEPEST):
            level = [part for name, thing in level for part in self._visit(name, thing).items()]

    def _visit(self, name: str, thing: Any) -> dict[str, Any]:
        if id(thing) in self._seen:
            return {}
        self._seen[id(thing)] = thing
        if isinstance(thing, Tensor):
            self.add(name, thing)
        elif isinstance(thing, torch.nn.Module):
            self._add_module(name, thing)
        else:
            return _parts(name, thing)
        return {}

    def add(self, name: str, tensor: Tensor) -> None:
        if is_plain(tensor):
            self.held.append(Held(name, "", lambda: tensor))

    def _add_module(self, name: str, module: torch.nn.Module) -> None:
        for path, part in module.named_modules():
            self._add_table(name, path, part._parameters)
            self._add_table(name, path, part._buffers)
            for key, each in vars(part).items():
                if isinstance(each, Tensor):
                    self._visit(".".join(filter(None, (name, path, key))).replace("_orig_mod.", ""), each)

    def _add_table(self, name: str, path: str, table: dict[str, Any]) -> None:
        self._tables.append(table)
        for key, each in table.items():
            if each is None or (is_plain(each) and id(each) not in self._seen):
                self._seen[id(each)] = each
                inside = f"{path}.{key}".lstrip(".").replace("_orig_mod.", "")
                self.held.append(Held(f"{name}.{inside}".lstrip("."), inside, functools.partial(table.get, key)))

    def tensors(self) -> dict[str, Tensor]:
        return {each.name: each.now() for each in self.held if each.now() is not None}

    @contextlib.contextmanager
    def put_back(self) -> Iterator[None]:
        """Undoes what a block assigns to parameters and buffers. Their memory is a snapshot's to restore."""
        tables = [dict(each) for each in self._tables]
        data = [(each, each.data) for each in self.tensors().values()]
        try:
            yield
        finally:
            for table, before in zip(self._tables, tables, strict=True):
                table.clear()
                table.update(before)
            for each, before_data in data:
                if not each.is_set_to(before_data) and each.numel():
                    each.data = before_data


class Snapshot:
    """Storages as they were, with each tensor's place in its own."""

    def __init__(self, tensors: Iterable[Tensor] = ()) -> None:
        self.bytes: dict[Any, Tensor] = {}
        self._places: dict[int, tuple[Tensor, Any, Layout]] = {}
        for each in tensors:
            self.add(each)

    def add(self, tensor: Tensor) -> None:
        storage = tensor.untyped_storage()
        if storage not in self.bytes:
            self.bytes[storage] = bytes_of(storage).clone()
        self._places.setdefault(id(tensor), (tensor, storage, Layout.of(tensor)))

    def of(self, tensor: Tensor) -> Tensor:
        _, storage, layout = self._places[id(tensor)]
        return layout.on(self.bytes[storage].untyped_storage())

    def is_unchanged(self, tensor: Tensor) -> bool:
        before = self.of(tensor)
        return (before.shape, before.dtype) == (tensor.shape, tensor.dtype) and not differences(before, tensor).any()

    def restore(self) -> None:
        for storage, before in self.bytes.items():
            now = bytes_of(storage)[: len(before)]
            if len(now) == len(before) and not torch.equal(now, before):
                now.copy_(before)
