"""Takes a call to another process, with the operators, settings and globals that it may rely on.

Code in an importable module goes by name, and is imported afresh there.
"""

import contextlib
import functools
import importlib
import json
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

from cct import _compile, _library, _registrations, _torch
from cct._module_state import ModuleState, is_in_project, place_of, users_modules
from cct._pickling import loaded, saved
from cct._process import Unsendable

_QUOTES = (('"', '"'), ("'", "'"), ("", "::"))  # Around a namespace, where a module defines it.


def _enable_mkldnn(is_enabled: bool) -> None:
    torch.backends.mkldnn.enabled = is_enabled


def _adopt_compilers(given: dict[str, Any]) -> None:
    _compile.given.update(given)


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
        (_adopt_compilers, _compile.given),
    ]
    return [functools.partial(setter, *values) for setter, *values in setters]


def _providers_of(operators: list[str], modules: dict[str, ModuleType]) -> list[str]:
    """The modules that may have defined the operators, or given them kernels."""
    namespaces = {op.partition("::")[0] for op in operators}
    functions = [function for op in operators for function in _torch.functions_of(op).values()]
    named = {*namespaces, *(getattr(function, "__module__", "") for function in functions)}
    named |= {module for op in operators for module in _library.definers.get(op, ())}

    def mentions_one(module: ModuleType) -> bool:
        file = Path(_registrations.file_of(module))
        text = file.read_bytes() if file.is_file() else b""
        return any(f"{q}{name}{end}".encode() in text for name in namespaces for q, end in _QUOTES)

    return [
        name
        for name, module in modules.items()
        if name in named or (is_in_project(module) and mentions_one(module))
    ]


def _users_operators() -> dict[str, list[str]]:
    """With the keys of their Python kernels."""
    names = (op for op in _torch.operator_names() if not op.startswith(("aten::", "prims::")))
    return _torch.python_keys_of_each(names)


def _users_custom_ops() -> dict[str, Any]:
    homes = {op: _torch.functions_of(op)["kernel"].__module__ or "" for op in _torch.custom_ops()}
    return {op: x for op, x in _torch.custom_ops().items() if not homes[op].startswith("torch.")}


def _places_in(custom: Any) -> Any:
    return _torch.tree_map(place_of, _torch.functions_given_to(custom))


def pack(function: Callable[..., str], args: tuple[Any, ...]) -> bytes:
    if _torch.has_active_modes():
        raise Unsendable("a torch function mode or a dispatch mode is on")
    modules, operators = users_modules(), _users_operators()
    custom_ops, places = {}, {}
    for name, custom in _users_custom_ops().items():
        places[name] = _places_in(custom)
        with contextlib.suppress(Exception):  # It then goes missing there, which is noticed.
            custom_ops[name] = saved(custom)
    try:
        call = saved((_settings(), function, args))
    except Exception as error:
        raise Unsendable(f"{type(error).__name__}: {error}") from None
    return pickle.dumps(
        SimpleNamespace(
            path=[str(Path(entry).absolute()) for entry in sys.path],
            environment=dict(os.environ),
            providers=_providers_of(list(operators), modules),
            libraries=sorted(torch.ops.loaded_libraries),
            custom_ops=custom_ops,
            places=places,
            operators=operators,
            modules=ModuleState(),
            call=call,
        )
    )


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
        imported = {name: _places_in(custom) for name, custom in _users_custom_ops().items()}
        for library in request.libraries:
            torch.ops.load_library(library)
        for name, custom in request.custom_ops.items():
            if name not in _torch.custom_ops():
                loaded(custom)
        request.modules.import_patchers()
        settings, function, args = loaded(request.call)
    except Exception as error:
        raise Unsendable(f"{type(error).__name__}: {error}") from None
    for name, places in imported.items():
        if request.places.get(name, places) != places:
            raise Unsendable(f"{name} has been given other functions since it was imported")
    request.modules.adopt()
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
