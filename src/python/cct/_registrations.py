"""What Python has registered with PyTorch, and where."""

import importlib
import inspect
import linecache
import site
import sys
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from cct import _frames, _torch

# What --import named, and the callables under check by the names that findings give them.
imported: list[str] = []
callables: dict[str, object] = {}
# The statements that give a script each operator which stands for a Function.
stand_ins: dict[str, list[str]] = {}

_SITES = (*site.getsitepackages(), site.getusersitepackages())


def packet_named(name: str) -> Any:
    namespace, _, base = name.partition("::")
    return getattr(getattr(torch.ops, namespace), base)


def operator_named(name: str) -> Any:
    packet, _, overload = name.partition(".")
    return getattr(packet_named(packet), overload or "default")


def file_of(module: object) -> str:
    """Empty if it has none. Some modules import more when they are asked for an attribute."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else ""


def is_installed(file: str) -> bool:
    return file.startswith(_SITES) or "/site-packages/" in file


def import_module(name: str) -> ModuleType:
    if name.endswith(".py") and Path(name).is_file():
        sys.path.insert(0, str(Path(name).resolve().parent))
        name = Path(name).stem
    try:
        module = importlib.import_module(name)
    except (Exception, SystemExit) as error:
        places = [
            f"{frame.f_code.co_filename}:{line}: "
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_name == "<module>"
        ]
        raise RuntimeError(f"{''.join(places[-1:])}{type(error).__name__}: {error}") from None
    imported.append(name)
    return module


def _functions_of(op: str) -> dict[str, object]:
    return {"kernel": callables.get(op)} | _torch.functions_of(op)


def autograd_functions(base: Any = torch.autograd.Function) -> Iterator[Any]:
    for function in reversed(base.__subclasses__()):
        yield function
        yield from autograd_functions(function)


def _formula_of(node: str) -> object:
    for function in autograd_functions():
        if node == f"{function.__name__}Backward":
            return _torch.formula_in(function)
    return None


def _definition(function: Any) -> _frames.Frame | None:
    code = getattr(inspect.unwrap(function), "__code__", None) if callable(function) else None
    if code is None or not _frames.is_users(code):
        return None
    lines = linecache.getlines(code.co_filename)
    line = code.co_firstlineno
    if code.co_name != "<lambda>":  # Past the decorators.
        after = range(line, len(lines) + 1)
        line = next((n for n in after if lines[n - 1].lstrip().startswith("def ")), line)
    return _frames.frame_at(code, line)


def culprit_of(subject: str, rule: str, phase: str, node: str) -> _frames.Frame | None:
    """The definition of the function that a finding with no stack is about."""
    functions = _functions_of(subject)
    if phase in ("backward", "double_backward"):
        suspect = _formula_of(node) or _formula_of(_torch.node_of_registered_formula(subject))
    else:
        suspect = functions.get({"meta": "fake", "vmap": "vmap"}.get(rule.split("_")[0], ""))
    return _definition(suspect) or _definition(functions["kernel"])


def statements_to_import(modules: Iterable[str]) -> list[str]:
    statements = []
    for name in dict.fromkeys(modules):
        file = file_of(sys.modules.get(name))
        if not file:
            continue
        path = Path(file).resolve()
        if not str(path).startswith(_SITES):
            root = path.parents[name.count(".") + (path.name == "__init__.py")]
            statements.append(f"sys.path.insert(0, {str(root)!r})")
        statements.append(f"importlib.import_module({path.stem if name == '__main__' else name!r})")
    return statements


def imports_of(op: str) -> list[str]:
    namespace = op.partition("::")[0]
    if namespace == "aten":
        return []
    names = [getattr(function, "__module__", "") for function in _functions_of(op).values()]
    libraries = sorted(torch.ops.loaded_libraries)
    statements = statements_to_import(imported or [*names, namespace])
    loads = [f"torch.ops.load_library({library!r})" for library in libraries]
    return [*(statements or loads), *stand_ins.get(op, ())]
