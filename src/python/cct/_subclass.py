"""A user's tensor subclass, for the checks that run operators on it."""

import contextlib
import functools
import inspect
import sys
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from cct import _frames, _registrations, _torch
from cct._callable import Callable as Call
from cct._isolation import Keywords, isolated
from cct._outputs import fields_of
from cct._process import enter, native, no_logging
from cct._subjects import check_callable, for_a_part, known_by_name

_MOST_ELEMENTS = 1 << 16  # Of a model's call. A larger one is scaled down.
# Its tensors times their elements, since it runs about twice for each tensor.
_MOST_WORK_ON_A_WHOLE_MODEL = 1 << 24

Example = tuple[Any, Sequence[Any], Mapping[str, Any]]  # A model and its arguments.

_functions: dict[str, Callable[..., Any]] = {}  # By "module:name".


def function_named(name: str) -> Callable[..., Any]:
    if name not in _functions:
        module, _, path = name.rpartition(":")
        if not module:
            raise ValueError(f"{name!r} is not MODULE:FUNCTION")
        found: Any = functools.reduce(
            getattr, path.split("."), _registrations.import_module(module)
        )
        if not callable(found):
            raise TypeError(f"{name} is neither a function nor a class")
        _functions[name] = found
    return _functions[name]


def definition_of(wrap: str, unwrap: str) -> list[str]:
    statements = []
    for variable, name in (("wrap", wrap), ("unwrap", unwrap)):
        module, _, path = name.rpartition(":")
        module = Path(module).stem if module.endswith(".py") else module
        imports = _registrations.statements_to_import([module])
        if imports and all(part.isidentifier() for part in path.split(".")):
            statements += [*imports[:-1], f"{variable} = {imports[-1]}.{path}"]
        else:
            statements.append(
                f'sys.exit("Define {variable} here. It has no name to import it by.")'
            )
    return list(dict.fromkeys(statements))


def inner_tensors(instance: Any) -> list[Any]:
    """The plain ones, through lists, dicts and other instances."""
    found = []
    for value in fields_of(instance).values():
        if type(value) is torch.Tensor:
            found.append(value)
        elif isinstance(value, torch.Tensor | list | tuple | dict):
            for part in _torch.tree_leaves(value):
                if _torch.is_subclass(part):
                    found += inner_tensors(part) if part is not instance else []
                elif isinstance(part, torch.Tensor):
                    found.append(part)
    return found


def own_classes(instance: Any) -> list[type]:
    return [kind for kind in type(instance).__mro__ if kind not in torch.Tensor.__mro__]


def where_defined(instance: Any, methods: list[str]) -> _frames.Runs:
    kinds = own_classes(instance)
    # The fallback comes last, even if a nearer class has it.
    for wanted in (methods[:-1], methods[-1:]):
        found = (getattr(kind, name) for kind in kinds for name in wanted if name in vars(kind))
        for method in found:
            if (code := getattr(inspect.unwrap(method), "__code__", None)) is not None:
                return [[_frames.frame_at(code, _line_of_def(code))]]
    return []


def _line_of_def(code: Any) -> int:
    """A function's first line is that of its decorators."""
    lines = range(code.co_firstlineno, code.co_firstlineno + 10)
    found = (n for n in lines if _frames.frame_at(code, n).source.startswith("def "))
    return next(found, int(code.co_firstlineno))


def _name(function: Callable[..., Any], role: str) -> list[str]:
    if not callable(function):
        raise TypeError(f"{role} is a function or a class, and not {function!r}")
    module, path = getattr(function, "__module__", ""), getattr(function, "__qualname__", "")
    is_importable = _is_found_at(function, sys.modules.get(module), path)
    name = f"{module}:{path}" if is_importable else f"{module}:<{role}>"
    _functions[name] = function
    return [name]


def _is_found_at(function: object, module: object, path: str) -> bool:
    with contextlib.suppress(AttributeError):
        return bool(functools.reduce(getattr, path.split("."), module) == function)
    return False


def _naming(wrap: Any, unwrap: Any) -> Keywords:
    return {"subclass": _name(wrap, "wrap"), "unwrap": _name(unwrap, "unwrap")}


def _check(keywords: Keywords, wrap: Any, unwrap: Any, patterns: list[str]) -> str:
    __tracebackhide__ = True
    with no_logging():
        return enter(native.check_selection, keywords | _naming(wrap, unwrap), patterns, None)


def _check_whole(keywords: Keywords, wrap: Any, unwrap: Any, example: Example) -> str:
    """A call alone gets fresh instances. Here it gets those that the calls before it made."""
    __tracebackhide__ = True
    once = {"checks": ["subclass_forward"], "search": [native.NO_SEARCH]}
    with no_logging():
        return check_callable(keywords | _naming(wrap, unwrap) | once, _call_of(example))


def _call_of(example: Example) -> Call:
    model, args, kwargs = example
    return Call(model, (args,) if isinstance(args, torch.Tensor) else tuple(args), dict(kwargs))


def _is_small(call: Call) -> bool:
    tensors = [*call.inputs.values(), *call.state.tensors.values()]
    elements: int = sum(tensor.numel() for tensor in tensors)
    return len(tensors) * elements <= _MOST_WORK_ON_A_WHOLE_MODEL


def _record(path: Path, call: Call) -> None:
    """On copies, so that the caller's tensors and generator stay as they are."""
    inputs = [*map(_torch.unseen_copy, call.inputs.values()), *call.options.values()]
    state = [_torch.unseen_copy(tensor) for tensor in call.state.tensors.values()]
    if call.state.subclasses:
        raise TypeError("give the model with plain tensors: cct puts the class into its calls")
    recording = native.OpenRecording(str(path), "*", _MOST_ELEMENTS)
    try:
        with torch.random.fork_rng(devices=[]):
            call(inputs, state)
    finally:
        skipped = recording.stop()
    for why, count in skipped.items():
        warnings.warn(f"cct leaves out {count} of the model's calls: {why}", stacklevel=4)


def run(
    wrap: Any,
    unwrap: Any,
    patterns: Sequence[str],
    example: Example | None,
    keywords: Keywords,
) -> str:
    """Returns the JSON report."""
    __tracebackhide__ = True
    if wrong := [pattern for pattern in patterns if not isinstance(pattern, str)]:
        raise TypeError(f"each pattern is a string of its own, and not {wrong[0]!r}")
    if example is None:
        return isolated(_check, keywords, wrap, unwrap, list(patterns))
    call = _call_of(example)
    with tempfile.TemporaryDirectory() as folder:
        _record(Path(folder, "calls.jsonl"), call)
        cases = {"cases": [str(Path(folder, "calls.jsonl"))]}
        runs_whole = not patterns and "checks" not in keywords
        if runs_whole and not _is_small(call):
            warnings.warn(
                "the model is too large to run whole, so cct checks only its calls", stacklevel=3
            )
            runs_whole = False
        if not runs_whole:
            return isolated(_check, keywords | cases, wrap, unwrap, list(patterns))
        raw = for_a_part(keywords)
        parts = [isolated(_check, raw | cases, wrap, unwrap, [])]
    parts.append(isolated(_check_whole, raw, wrap, unwrap, example))
    with known_by_name(call):
        return native.conclude(keywords | _naming(wrap, unwrap), parts, False)
