"""The parameters and buffers of a module or a function, and other tensors in their place."""

import collections
import contextlib
import copy
import dataclasses
import functools
import gc
import inspect
import sys
from collections.abc import Iterator
from types import CellType, SimpleNamespace
from typing import Any

import torch
import torch.utils.weak

from cct import _frames, _torch
from cct._outputs import has_fields

_BOXES = (list, dict, set, collections.deque)
_NOT_THE_USERS = sys.stdlib_module_names - {"__main__"} | {"torch"}


class _Cell:
    """A closure's cell, as a table with one entry."""

    def __init__(self, cell: CellType) -> None:
        self._cell = cell

    def __getitem__(self, _: str) -> Any:
        return self._cell.cell_contents

    def __setitem__(self, _: str, value: Any) -> None:
        self._cell.cell_contents = value


def _captured(function: Any, seen: set[int]) -> Iterator[tuple[str, Any, Any]]:
    """The name, the table and the value of all that a function of the user's refers to."""
    if not isinstance(function, torch.nn.Module) and callable(function):
        function = inspect.unwrap(function)
    if id(function) in seen:
        return
    seen.add(id(function))
    found: list[tuple[str, Any, Any]] = []
    if isinstance(function, functools.partial):
        given = {f"arg{place}": value for place, value in enumerate(function.args)}
        given.update(function.keywords, func=function.func)
        found = [(name, None, value) for name, value in given.items()]
    elif inspect.ismethod(function):
        found = [("self", None, function.__self__)]
    elif inspect.isfunction(function) and _frames.is_users(function.__code__):
        code, scope = function.__code__, function.__globals__
        found = [(name, scope, scope[name]) for name in code.co_names if name in scope]
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # It is empty.
                found.append((name, _Cell(cell), cell.cell_contents))
    for name, table, value in found:
        yield name, table, value
        yield from _captured(value, seen)


def referred_to_by(function: Any) -> list[Any]:
    return [value for _, _, value in _captured(function, set())]


def _contents(box: Any) -> list[int]:
    return [*map(id, box), *map(id, box.values() if isinstance(box, dict) else ())]


def _is_helper(value: object) -> bool:
    """Such as a schedule. A queue or a logger has to keep what happens to it."""
    kind = type(value)
    is_users = kind.__module__.partition(".")[0] not in _NOT_THE_USERS
    return (
        (is_users or kind is SimpleNamespace) and has_fields(value) and hasattr(value, "__dict__")
    )


@contextlib.contextmanager
def _attributes_kept(modules: list[Any]) -> Iterator[None]:
    parts = (part for module in modules for part in vars(module).values())
    helpers = {id(part): part for part in parts if type(part) not in _BOXES and _is_helper(part)}
    owners = (*modules, *helpers.values())
    boxes = [box for owner in owners for box in (vars(owner), *vars(owner).values())]
    # Most are empty tables of hooks.
    saved = [(box, copy.copy(box) if box else ()) for box in boxes if isinstance(box, _BOXES)]
    try:
        yield
    finally:
        for box, before in saved:
            # Dynamo may have a guard on its version.
            if (box or before) and _contents(box) != _contents(before):
                box.clear()
                (box.update if isinstance(box, dict | set) else box.extend)(before)


class State:
    """Tensors by name, and every table in which the code looks one of them up."""

    def __init__(self) -> None:
        self.tensors: dict[str, Any] = {}
        self.subclasses: dict[str, Any] = {}  # Nothing can stand in for these.
        self.buffers: set[str] = set()
        self._modules: list[Any] = []
        self._places: list[tuple[Any, str, str]] = []
        self._names: dict[int, str] = {}
        self._assigned: dict[str, Any] | None = None  # By earlier calls, while it remembers them.

    @classmethod
    def of(cls, subject: Any, *, captures: bool = False, like: "State | None" = None) -> "State":
        """With `captures`, a function has what it refers to. Those of `like` keep their names."""
        state = cls()
        state._names = dict(like._names) if like else {}
        if isinstance(subject, torch.nn.Module):
            state._add_module("", subject)
        elif captures:
            state._add_captured(subject)
        # A candidate may reach the reference's modules by a way that cannot be seen from here.
        return like if like and not state.tensors and not state.subclasses else state

    def _add_captured(self, function: Any) -> None:
        found = list(_captured(function, set()))
        modules = {id(x): (name, x) for name, _, x in found if isinstance(x, torch.nn.Module)}
        for name, module in modules.values():
            self._add_module(name if len(modules) > 1 else "", module)
        for name, table, value in found:
            if table is not None and isinstance(value, torch.Tensor) and value.requires_grad:
                self._add(table, name, name)

    def _add_module(self, prefix: str, root: Any) -> None:
        modules = list(root.named_modules(prefix=prefix))
        self._modules += [module for _, module in modules]
        for table_of in (_torch.parameter_table, _torch.buffer_table):
            for path, module in modules:
                for key, tensor in table_of(module).items():
                    if tensor is None:
                        continue
                    name = _torch.uncompiled_path(f"{path}.{key}").lstrip(".")
                    name = self._add(table_of(module), key, name)
                    if table_of is _torch.buffer_table and name in self.tensors:
                        self.buffers.add(name)

    def _add(self, table: Any, key: str, name: str) -> str:
        if id(table[key]) not in self._names:
            while name in self.tensors or name in self.subclasses:
                name += "'"
            self._names[id(table[key])] = name
        name = self._names[id(table[key])]
        if not torch.nn.parameter.is_lazy(table[key]) and _torch.dispatches_to_python(table[key]):
            self.subclasses[name] = table[key]
        else:
            self.tensors[name] = table[key]
            self._places.append((table, key, name))
        return name

    def attributes_kept(self) -> contextlib.AbstractContextManager[None]:
        """Afterwards its modules have the attributes that they have now."""
        return _attributes_kept(self._modules)

    @contextlib.contextmanager
    def swapped(self, by_name: dict[str, Any]) -> Iterator[None]:
        before = [table[key] for table, key, _ in self._places]
        try:
            for table, key, name in self._places:
                table[key] = by_name[name]
            yield
        finally:
            for (table, key, _), tensor in zip(self._places, before, strict=True):
                table[key] = tensor

    @contextlib.contextmanager
    def replaced(self, by_name: dict[str, Any]) -> Iterator[None]:
        """Afterwards `by_name` has what the code assigned in their place, and nothing else does."""
        given = by_name | (self._assigned or {})
        kept = self.attributes_kept() if self._assigned is None else contextlib.nullcontext()
        with kept, self.swapped(given):
            yield
            for table, key, name in self._places:
                if table[key] is not given[name]:
                    by_name[name] = table[key]
                    if self._assigned is not None:
                        self._assigned[name] = table[key]

    def remembering(self) -> contextlib.ExitStack:
        """Until the result is closed, what one call assigns is there for the next."""
        scope = contextlib.ExitStack()
        scope.enter_context(self.attributes_kept())
        scope.callback(setattr, self, "_assigned", self._assigned)
        self._assigned = {}
        return scope


@contextlib.contextmanager
def _all_objects_in_sight() -> Iterator[None]:
    """A worker has frozen those that it was forked with, which hides them from gc's queries."""
    was_frozen = gc.get_freeze_count() > 0
    gc.unfreeze()
    try:
        yield
    finally:
        if was_frozen:
            gc.freeze()


_known_keys: Any = torch.utils.weak.WeakIdKeyDictionary()


def keys_holding(tensors: list[Any]) -> list[str]:
    """Names for tensors that were found in a graph, such as "weight"."""
    if new := [tensor for tensor in tensors if tensor not in _known_keys]:
        _known_keys.update(zip(new, _look_for_keys(new), strict=True))
    return [_known_keys[tensor] for tensor in tensors]


@_all_objects_in_sight()
def _look_for_keys(tensors: list[Any]) -> list[str]:
    keys: dict[int, str] = {}
    for holder in gc.get_referrers(*tensors):
        items = list(holder.items()) if isinstance(holder, dict) else []
        if dataclasses.is_dataclass(holder):
            items = [(f.name, getattr(holder, f.name, None)) for f in dataclasses.fields(holder)]
        for key, value in items:
            if isinstance(key, str):
                keys[id(value)] = min(key, keys.get(id(value), key))
    return [keys.get(id(tensor), "") for tensor in tensors]


@_all_objects_in_sight()
def live_leaves() -> list[Any]:
    tensors = (x for x in gc.get_objects() if issubclass(type(x), torch.Tensor))
    return [
        x for x in tensors if not _torch.dispatches_to_python(x) and x.requires_grad and x.is_leaf
    ]
