"""The backends of torch.compile, and what is given to them."""

import functools
import importlib
import math
from collections.abc import Callable
from typing import Any

import torch

from cct import _process, _registrations, _torch
from cct._torch_errors import without_hints

# The functions that were given as `compiler`, by the names that findings give them.
given: dict[str, Any] = {}


def backends() -> list[str]:
    return [*given, *torch.compiler.list_backends(exclude_tags=())]


def name_backend(backend: Any) -> str:
    name = str(getattr(backend, "__name__", type(backend).__name__))
    while name not in given and (name in backends() or _process.native.is_compiler(name)):
        name += "_"
    given[name] = backend
    return name


def _backend_named(name: str) -> Any:
    module, _, function = name.rpartition(":")
    if name in given or not module:
        return given.get(name, name)
    return getattr(_registrations.import_module(module), function)


def warm_up(backend: str) -> None:
    _process.warm_up()
    _backend_named(backend)
    importlib.import_module("cct._probe")
    _torch.import_for_compiling(backend)


def definition_of(name: str) -> list[str]:
    backend = _backend_named(name)
    if isinstance(backend, str):
        imports = _registrations.statements_to_import(_registrations.imported)
        return [*imports, f"BACKEND = {name!r}"]
    module, _, function = name.rpartition(":")
    module = _registrations.import_module(module).__name__ if module else backend.__module__
    imports = _registrations.statements_to_import([module])
    found = imports.pop() if imports else f"importlib.import_module({module!r})"
    return [*imports, f"BACKEND = getattr({found}, {function!r})"]


def compiler(backend: str, dynamic: bool) -> Any:
    return functools.partial(torch.compile, backend=_backend_named(backend), dynamic=dynamic)


def compile_transcript(
    source: str, constants: dict[str, Any], backend: str, dynamic: bool
) -> Callable[[list[Any]], Any]:
    """The result returns the outputs, or why Dynamo cannot capture it."""
    scope: dict[str, Any] = {"torch": torch, "inf": math.inf, "nan": math.nan, **constants}
    exec(compile(source, "<transcript>", "exec"), scope)
    # Or Dynamo would leave to eager what it cannot capture, and that would pass.
    compiled = compiler(backend, dynamic)(scope["subject"], fullgraph=True)

    def call(inputs: list[Any]) -> Any:
        try:
            return compiled(*inputs)
        except Exception as error:
            if (refusal := _torch.refusal_to_capture(error)) is None:
                raise
            return without_hints(refusal)

    return call
