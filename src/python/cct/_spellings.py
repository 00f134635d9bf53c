"""The functions by which Python code calls an operator, and which `__torch_function__` sees."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch

from cct import _registrations, _torch

Call = Callable[[list[Any]], list[Any]]


def _is_default(formal: Any, value: Any) -> bool:
    is_tensor = any(isinstance(x, torch.Tensor) for x in _torch.tree_leaves(value))
    return bool(formal.has_default_value() and not is_tensor and formal.default_value == value)


def _by_place(function: Any, given: list[tuple[Any, Any]]) -> Any:
    positional = [pair for pair in given if not pair[0].kwarg_only]
    while positional and _is_default(*positional[-1]):
        positional.pop()
    named = {f.name: value for f, value in given if f.kwarg_only and not _is_default(f, value)}
    return function(*(value for _, value in positional), **named)


def _by_name(function: Any, given: list[tuple[Any, Any]]) -> Any:
    """The optional ones. A function in Python may also take the others in an order of its own."""
    is_optional = {f.name: f.kwarg_only or f.has_default_value() for f, _ in given}
    named = {f.name: x for f, x in given if is_optional[f.name] and not _is_default(f, x)}
    required = {f.name: x for f, x in given if not is_optional[f.name]}
    if inspect.isfunction(function):
        order = list(inspect.signature(function).parameters)
        # One that it calls by another name is its input.
        names = sorted(required, key=lambda name: order.index(name) if name in order else -1)
        required = {name: required[name] for name in names}
    return function(*required.values(), **named)


def _call(bind: Callable[..., Any], function: Any, schema: Any, args: list[Any]) -> list[Any]:
    result = bind(function, list(zip(schema.arguments, args, strict=True)))
    return [result] if len(schema.returns) == 1 else list(result or ())


def _paths_of(op: str) -> list[str]:
    namespace, _, name = op.partition(".")[0].partition("::")
    prefix, _, rest = name.partition("_")
    if namespace != "aten":
        return [f"ops.{namespace}.{name}"]
    if prefix in ("linalg", "special", "fft"):
        return [f"{prefix}.{rest}"]
    symbol = {"div": "truediv", "remainder": "mod", "index": "getitem"}.get(name, name)
    return [name, f"nn.functional.{name}", f"Tensor.{name}", f"Tensor.__{symbol}__"]


def spellings_of(op: str) -> dict[str, Call]:
    """Each takes all the operator's arguments. One of the same name may yet mean something else."""
    schema = _torch.schema_of(_registrations.operator_named(op))
    has_options = any(formal.has_default_value() for formal in schema.arguments)
    spellings: dict[str, Call] = {}
    for path in _paths_of(op):
        function = functools.reduce(
            lambda home, key: getattr(home, key, None), path.split("."), torch
        )
        if not callable(function):
            continue
        spellings[f"torch.{path}"] = functools.partial(_call, _by_place, function, schema)
        if has_options and not path.startswith("Tensor."):
            with_names = functools.partial(_call, _by_name, function, schema)
            spellings[f"torch.{path}, with keywords"] = with_names
    return spellings
