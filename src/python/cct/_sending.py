"""Takes a call to another process, with the operators, settings and globals that it may rely on.

Code in an importable module goes by name, and is imported afresh there. So whatever has since been
changed here is either carried along, or is a cause to refuse.
"""

import contextlib
import functools
import importlib
import inspect
import io
import json
import os
import pickle
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import torch

from cct import _library, _registrations, _torch
from cct._process import Unsendable

_QUOTES = (('"', '"'), ("'", "'"), ("", "::"))  # Around a namespace, where a module defines it.

# What it compiles with changes its own functions as it runs.
_PYTORCHS = ("torch", "networkx", "sympy", "mpmath")


def _custom_op(name: str, schema: str, tags: list[str]) -> Any:
    return _torch.custom_ops().get(name) or _torch.declare_custom_op(name, schema, tags)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if _torch.is_custom_op(value):  # Its functions come after it, since they may call it.
            functions = _torch.functions_given_to(value)
            declaration = _torch.declaration_of(value)
            return _custom_op, declaration, functions, None, None, _torch.give_functions
        if _torch.is_overload(value):
            return _registrations.operator_named, (value.name(),)
        if _torch.is_packet(value):
            return _registrations.packet_named, (_torch.name_of_packet(value),)
        if inspect.isfunction(value) and (parts := _torch.parts_of_compiled(value)):
            return _compiled, parts
        if inspect.ismodule(value) and sys.modules.get(value.__name__) is value:
            return importlib.import_module, (value.__name__,)  # Of a class of its own too.
        for make in (threading.Lock, threading.RLock):  # Whoever holds it stays behind.
            if type(value) is type(make()):
                return _new_lock, (make is threading.RLock,)
        if type(value) is ThreadPoolExecutor:
            return ThreadPoolExecutor, (vars(value)["_max_workers"],)
        return super().reducer_override(value)


def _compiled(compiler: Callable[[object], object], function: object) -> object:
    return compiler(function)


def _new_lock(is_reentrant: bool) -> object:
    return threading.RLock() if is_reentrant else threading.Lock()


def _saved(value: object) -> bytes:
    """By way of torch.save, which keeps tensors that share memory so."""
    file = io.BytesIO()
    pickler: Any = SimpleNamespace(Pickler=_Pickler, __name__="cloudpickle")
    torch.save(value, file, pickle_module=pickler, pickle_protocol=pickle.HIGHEST_PROTOCOL)
    return file.getvalue()


def _loaded(saved: bytes) -> Any:
    return torch.load(io.BytesIO(saved), weights_only=False)


def _users_modules() -> dict[str, ModuleType]:
    not_users = {*sys.stdlib_module_names, *_PYTORCHS, "cct", "__main__", "__mp_main__", "_pytest"}
    return {
        name: module
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in not_users and _registrations.file_of(module)
    }


def _is_in_project(module: ModuleType) -> bool:
    return not _registrations.is_installed(_registrations.file_of(module))


def _is_plain(value: object) -> bool:
    if type(value) in (list, tuple, set, dict):
        items: Any = value
        return all(map(_is_plain, [*items, *(items.values() if type(items) is dict else ())]))
    return value is None or type(value) in (bool, int, float, str, torch.dtype)


def _code_of(module: ModuleType) -> dict[str, object]:
    """Where each of its functions and methods is written, which a patch changes."""
    members = dict(vars(module))
    for name, value in list(members.items()):
        if issubclass(type(value), type) and vars(value).get("__module__") == module.__name__:
            members |= {f"{name}.{key}": member for key, member in vars(value).items()}
    unwrapped = {
        name: value.__func__ if isinstance(value, staticmethod | classmethod) else value
        for name, value in members.items()
    }
    return {
        name: (value.__code__.co_filename, value.__code__.co_firstlineno)
        if inspect.isfunction(value)
        else type(value).__name__
        for name, value in unwrapped.items()
        if callable(value)
    }


def _enable_mkldnn(is_enabled: bool) -> None:
    torch.backends.mkldnn.enabled = is_enabled


def _settings() -> list[Callable[[], object]]:
    cuda = torch.backends.cuda
    setters: list[tuple[Any, ...]] = [
        (os.chdir, Path.cwd()),
        (torch.set_default_dtype, torch.get_default_dtype()),
        (torch.set_num_threads, torch.get_num_threads()),
        (torch.set_deterministic_debug_mode, torch.get_deterministic_debug_mode()),
        (torch.set_float32_matmul_precision, torch.get_float32_matmul_precision()),
        (torch.set_autocast_enabled, "cpu", torch.is_autocast_enabled("cpu")),
        (torch.set_autocast_dtype, "cpu", torch.get_autocast_dtype("cpu")),
        (_enable_mkldnn, torch.backends.mkldnn.enabled),
        (cuda.enable_flash_sdp, cuda.flash_sdp_enabled()),
        (cuda.enable_math_sdp, cuda.math_sdp_enabled()),
        (_torch.load_compile_configs, _torch.compile_configs()),
    ]
    return [functools.partial(*setter) for setter in setters]


def _providers_of(operators: list[str], modules: dict[str, ModuleType]) -> list[str]:
    """The modules that may have defined the operators, or given them kernels."""
    namespaces = {op.partition("::")[0] for op in operators}
    functions = [function for op in operators for function in _torch.functions_of(op).values()]
    named = {*namespaces, *(getattr(function, "__module__", "") for function in functions)}
    named |= {_library.definers[op] for op in operators if op in _library.definers}

    def mentions_one(module: ModuleType) -> bool:
        file = Path(_registrations.file_of(module))
        text = file.read_bytes() if file.is_file() else b""
        return any(f"{q}{name}{end}".encode() in text for name in namespaces for q, end in _QUOTES)

    return [
        name
        for name, module in modules.items()
        if name in named or (_is_in_project(module) and mentions_one(module))
    ]


def _users_operators() -> dict[str, list[str]]:
    """With the keys of their Python kernels."""
    names = (op for op in _torch.operator_names() if not op.startswith(("aten::", "prims::")))
    return _torch.python_keys_of_each(names)


def pack(function: Callable[..., str], args: tuple[Any, ...]) -> bytes:
    if _torch.has_active_modes():
        raise Unsendable("a torch function mode or a dispatch mode is on")
    modules, operators = _users_modules(), _users_operators()
    custom_ops = {}
    for name, custom in _torch.custom_ops().items():
        home = getattr(_torch.functions_of(name)["kernel"], "__module__", None) or ""
        if not home.startswith("torch."):
            with contextlib.suppress(Exception):  # It then goes missing there, which is noticed.
                custom_ops[name] = _saved(custom)
    try:
        call = _saved((_settings(), function, args))
    except Exception as error:
        raise Unsendable(f"{type(error).__name__}: {error}") from None
    return pickle.dumps(
        SimpleNamespace(
            path=[str(Path(entry).absolute()) for entry in sys.path],
            environment=dict(os.environ),
            providers=_providers_of(list(operators), modules),
            libraries=sorted(torch.ops.loaded_libraries),
            custom_ops=custom_ops,
            operators=operators,
            code={name: _code_of(module) for name, module in modules.items()},
            values={
                name: {k: v for k, v in vars(module).items() if k[:2] != "__" and _is_plain(v)}
                for name, module in modules.items()
                if _is_in_project(module)
            },
            call=call,
        )
    )


def _adopt_modules(request: Any) -> None:
    for name, module in _users_modules().items():
        theirs = request.code.get(name, {})
        for member, place in _code_of(module).items():
            if theirs.get(member, place) != place:
                raise Unsendable(f"{name}.{member} has been replaced since it was imported")
        vars(module).update(request.values.get(name, {}))


def make_call(packed: bytes) -> str:
    """In the process that it was sent to, which it changes for good."""
    request = pickle.loads(packed)
    pytorchs = _users_operators()
    sys.path[:] = request.path
    os.environ.clear()
    os.environ.update(request.environment)
    try:
        for name in request.providers:
            importlib.import_module(name)
        for library in request.libraries:
            torch.ops.load_library(library)
        for name, saved in request.custom_ops.items():
            if name not in _torch.custom_ops():
                _loaded(saved)
        settings, function, args = _loaded(request.call)
    except Exception as error:
        raise Unsendable(f"{type(error).__name__}: {error}") from None
    _adopt_modules(request)
    operators = _users_operators()
    for op, keys in operators.items():
        if request.operators.get(op, keys) != keys and op not in pytorchs:
            raise Unsendable(f"{op} has been given kernels since it was imported")
    for apply in settings:
        apply()

    missing = {op.partition("::")[0] for op in request.operators.keys() - operators.keys()}
    try:
        report: str = function(*args)
        complaints = [r.get("reason", "") for r in json.loads(report)["results"]]
    except ValueError as error:
        if not any(namespace in str(error) for namespace in missing):
            raise
        complaints = [str(error)]
    for namespace in missing:
        if any(namespace in complaint for complaint in complaints):
            raise Unsendable(f"no import defines the operators of {namespace}")
    return report
