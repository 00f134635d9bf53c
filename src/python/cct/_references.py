"""An operator's reference, as a function of the arguments that the dispatcher has."""

import inspect
from collections.abc import Callable
from typing import Any

import torch

from cct import _registrations, _torch
from cct._outputs import Sight


def dtype_numbered(number: int) -> Any:
    """The dispatcher passes a dtype as its number."""
    return torch.ops.aten.empty.memory_format([], dtype=number, device="meta").dtype


def _takes(function: Any, args: list[Any], kwargs: dict[str, Any]) -> bool:
    try:
        inspect.signature(getattr(function, "forward", function)).bind(*args, **kwargs)
    except (TypeError, ValueError):  # Many of PyTorch's own have no signature.
        return False
    return True


def for_operator(op: str, function: Any) -> Callable[[list[Any]], list[Any]] | None:
    """It need not take the last arguments, and is then a reference for their defaults alone."""
    if function is None:
        return None
    formals = _torch.schema_of(_registrations.operator_named(op)).arguments

    def call(values: list[Any]) -> list[Any]:
        given = [
            (formal, dtype_numbered(value) if _is_dtype(formal, value) else value)
            for formal, value in zip(formals, values, strict=True)
        ]
        while True:
            args = [value for formal, value in given if not formal.kwarg_only]
            kwargs = {formal.name: value for formal, value in given if formal.kwarg_only}
            if _takes(function, args, kwargs) or not given or not _is_default(*given[-1]):
                return Sight().tensors_of(function(*args, **kwargs))
            given.pop()

    return call


def _is_dtype(formal: Any, value: object) -> bool:
    return type(value) is int and "ScalarType" in str(formal.real_type)


def _is_default(formal: Any, value: object) -> bool:
    is_comparable = formal.has_default_value() and not isinstance(value, torch.Tensor)
    return bool(is_comparable and value == formal.default_value)
