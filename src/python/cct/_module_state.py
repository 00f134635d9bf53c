"""What has become of Python's modules since they were imported, for a process that imports them
afresh. A project's data is carried along, and a patch of anyone's code is a cause to refuse."""

import contextlib
import contextvars
import enum
import importlib
import inspect
import sys
import threading
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

import torch

from cct import _registrations
from cct._pickling import loaded, saved
from cct._process import Unsendable

# Its parts, and what it compiles with, which changes its own functions as it runs.
_PYTORCHS = (
    "torch",
    "torchgen",
    "functorch",
    "typing_extensions",
    "networkx",
    "sympy",
    "mpmath",
    "triton",
)


def users_modules() -> dict[str, ModuleType]:
    generated = "_remote_module_non_scriptable"  # By PyTorch 2.8, in a new folder each time.
    not_users = {
        generated,
        *sys.stdlib_module_names,
        *_PYTORCHS,
        "cct",
        "__main__",
        "__mp_main__",
        "_pytest",
    }
    return {
        name: module
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in not_users and _registrations.file_of(module)
    }


def is_in_project(module: ModuleType) -> bool:
    return not _registrations.is_installed(_registrations.file_of(module))


def _members_of(module: ModuleType) -> Iterator[tuple[str, Any, str, Any]]:
    """The path, owner, name and value of its globals, and of its classes' attributes."""
    for name, value in list(vars(module).items()):
        yield name, module, name, value
        if issubclass(type(value), type) and vars(value).get("__module__") == module.__name__:
            for key, member in list(vars(value).items()):
                is_wrapped = isinstance(member, staticmethod | classmethod)
                yield f"{name}.{key}", value, key, member.__func__ if is_wrapped else member


def place_of(code: object) -> object:
    """Where a function is written, which a patch changes."""
    if inspect.isfunction(code):
        return code.__code__.co_filename, code.__code__.co_firstlineno
    return type(code).__name__


def _code_of(module: ModuleType) -> dict[str, object]:
    return {path: place_of(value) for path, _, _, value in _members_of(module) if callable(value)}


def _entries_of(module: ModuleType) -> Iterator[tuple[str, Any]]:
    """Its members, and what its tables hold, such as Inductor's lowerings."""
    for path, _, name, value in _members_of(module):
        if type(value) is dict and not name.startswith("__"):
            yield from ((f"{path}[]", item) for item in list(value.values()))
        else:
            yield path, value


def _patches_of_pytorch() -> set[tuple[str, str, str]]:
    """The module and the place that have a user's function or a mock, and where that is from."""
    homes = {*users_modules(), "__main__"}
    patches = set()
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] != "torch" or not _registrations.file_of(module):
            continue
        for path, value in _entries_of(module):
            if type(value) is FunctionType:
                codes = (value, inspect.unwrap(value))
                found = homes & {getattr(x, "__globals__", {}).get("__name__") for x in codes}
                patches |= {(name, path, home) for home in found}
            elif type(value).__module__ == "unittest.mock":
                patches.add((name, path, "unittest.mock"))
    return patches


def _is_an_addition(module: str, path: str) -> bool:
    """Such as the method that transformers gives every module. Without it, a call only throws."""
    owner: Any = importlib.import_module(module)
    for name in path.removesuffix("[]").split("."):
        owner = getattr(owner, name, None)
    return owner is None


def _data_in(value: Any) -> Any:
    if isinstance(value, contextvars.ContextVar):
        return value.get()
    return dict(vars(value)) if isinstance(value, threading.local) else value


def _data_of(module: ModuleType) -> dict[str, bytes | None]:
    """None for what cannot be pickled, such as a queue that a thread serves."""
    data: dict[str, bytes | None] = {}
    for path, owner, name, value in _members_of(module):
        is_code = callable(value) and not isinstance(value, torch.nn.Module)
        is_descriptor = owner is not module and hasattr(type(value), "__get__")
        if not (
            is_code or is_descriptor or inspect.ismodule(value) or name.startswith(("__", "@"))
        ):
            data[path] = None
            with contextlib.suppress(Exception):
                data[path] = saved(_data_in(value))
    return data


def _assign(owner: Any, name: str, old: Any, new: Any) -> None:
    """In place if it can be, since closures and default arguments refer to the old one."""
    if isinstance(old, contextvars.ContextVar):
        old.set(new)
    elif isinstance(old, threading.local):
        vars(old).update(new)
    elif type(old) is not type(new) or isinstance(old, torch.Tensor):
        setattr(owner, name, new)
    elif isinstance(old, list):
        old[:] = new
    elif isinstance(old, dict | set):
        old.clear()
        old.update(new)
    elif hasattr(old, "__dict__") and not isinstance(old, enum.Enum):
        vars(old).clear()
        vars(old).update(vars(new))
    else:
        setattr(owner, name, new)


class ModuleState:
    """As it is in the process that makes it."""

    def __init__(self) -> None:
        modules = users_modules()
        self._code = {name: _code_of(module) for name, module in modules.items()}
        self._data = {name: _data_of(each) for name, each in modules.items() if is_in_project(each)}
        self._patches = _patches_of_pytorch()

    def import_patchers(self) -> None:
        """Libraries add to PyTorch's tables as they are imported."""
        for name, path, home in sorted(self._patches):
            if not _is_an_addition(name, path) and home != "__main__":
                importlib.import_module(home)

    def adopt(self) -> None:
        """Into those of this process's modules that the other had too."""
        for name, path, _ in self._patches - _patches_of_pytorch() if self._patches else ():
            if not _is_an_addition(name, path):
                raise Unsendable(f"{name}.{path} has been replaced since it was imported")
        for name, module in users_modules().items():
            theirs = self._code.get(name, {})
            for member, place in _code_of(module).items():
                if theirs.get(member, place) != place:
                    raise Unsendable(f"{name}.{member} has been replaced since it was imported")
            if name in self._data:
                self._adopt_data(module, self._data[name])

    @staticmethod
    def _adopt_data(module: ModuleType, theirs: dict[str, bytes | None]) -> None:
        ours = _data_of(module)
        for path, data in theirs.items():
            if ours.get(path) != data:
                if data is None:
                    raise Unsendable(f"{module.__name__}.{path} has changed, and cannot be pickled")
                kind, _, name = path.rpartition(".")
                owner = getattr(module, kind, None) if kind else module
                if owner is not None:
                    _assign(owner, name, vars(owner).get(name), loaded(data))
