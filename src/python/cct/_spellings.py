"""The functions by which Python code calls an operator, and which `__torch_function__` sees."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from cct import _registrations, _torch

_HOMES = ("torch", "torch.Tensor", "torch.nn.functional")
_PREFIXES = ("linalg", "special", "fft")


def _call(function: Callable[..., Any], schema: Any, args: list[Any]) -> list[Any]:
    """Leaves the defaults out, as people do."""
    given = list(zip(schema.arguments, args, strict=True))

    def is_default(formal: Any, value: Any) -> bool:
        is_tensor = any(isinstance(x, torch.Tensor) for x in _torch.tree_leaves(value))
        return bool(formal.has_default_value() and not is_tensor and formal.default_value == value)

    positional = [pair for pair in given if not pair[0].kwarg_only]
    while positional and is_default(*positional[-1]):
        positional.pop()
    named = {f.name: value for f, value in given if f.kwarg_only and not is_default(f, value)}
    result = function(*(value for _, value in positional), **named)
    return [result] if len(schema.returns) == 1 else list(result or ())


def spellings_of(op: str) -> dict[str, Callable[[list[Any]], list[Any]]]:
    """Each takes all the operator's arguments. One of the same name may yet mean something else."""
    operator = _registrations.operator_named(op)
    namespace, _, name = op.partition(".")[0].partition("::")
    prefix, _, rest = name.partition("_")
    paths = [f"torch.{prefix}.{rest}"] if prefix in _PREFIXES else [f"{h}.{name}" for h in _HOMES]
    if namespace != "aten":
        paths = [f"torch.ops.{namespace}.{name}"]
    found = {
        path: functools.reduce(
            lambda home, key: getattr(home, key, None), path.split(".")[1:], torch
        )
        for path in paths
    }
    return {
        path: functools.partial(_call, function, _torch.schema_of(operator))
        for path, function in found.items()
        if callable(function)
    }
