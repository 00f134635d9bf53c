"""The backends of torch.compile, and what is given to them."""

import functools
import importlib
import math
from collections.abc import Callable
from typing import Any

import torch

from cct import _process, _registrations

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
    if backend == "inductor":
        # It builds and runs a program for each instruction set.
        importlib.import_module("torch._inductor.compile_fx")
        importlib.import_module("torch._inductor.cpp_builder").get_cpp_compiler()
        importlib.import_module("torch._inductor.cpu_vec_isa").pick_vec_isa()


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
    refusals = (
        torch._dynamo.exc.Unsupported,
        torch._dynamo.exc.UserError,
        torch.fx.experimental.symbolic_shapes.GuardOnDataDependentSymNode,
    )

    def call(inputs: list[Any]) -> Any:
        try:
            return compiled(*inputs)
        except torch._dynamo.exc.TorchDynamoException as error:
            cause = getattr(error, "inner_exception", error)
            if not isinstance(cause, refusals):
                raise
            return " ".join(str(cause).partition("Hint:")[0].split()[:40])

    return call
