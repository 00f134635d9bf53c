"""Copies of what a call is given beside plain tensors, and may write."""

import copy
import gc
import threading
from typing import Any

import torch

from cct._outputs import has_fields

_LOCKS = (type(threading.Lock()), type(threading.RLock()))


def fresh_subclass(subclass: Any) -> Any:
    return copy.deepcopy(subclass.detach()).requires_grad_(subclass.requires_grad)


def _enter_copies(value: Any, copies: dict[int, Any], seen: set[int]) -> None:
    """Of the parts that `deepcopy` would refuse, or would cut off from their gradients."""
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, torch.Tensor):
        copies[id(value)] = value if value.requires_grad else value.clone()
    elif callable(value) or isinstance(value, _LOCKS):
        copies[id(value)] = value
    elif isinstance(value, list | tuple | dict | set) or has_fields(value):
        for part in gc.get_referents(value):
            _enter_copies(part, copies, seen)


def fresh_object(value: Any) -> Any:
    """Such as a cache. One that cannot be copied, as a pool of threads cannot, is itself."""
    copies: dict[int, Any] = {}
    _enter_copies(value, copies, set())
    try:
        return copy.deepcopy(value, copies)
    except (TypeError, RuntimeError, copy.Error):
        return value


def give_attributes(stand_in: Any, original: Any, name: str) -> None:
    """Such as a weight's `scale`. Private ones are PyTorch's marks, or caches of the old values."""
    for key, value in vars(original).items():
        if key.startswith("_") or key in vars(stand_in):
            continue
        if stand_in.shape != original.shape and _holds_tensors(value):
            raise ValueError(f"{name}.{key} fits only the sizes that {name} was given with")
        setattr(stand_in, key, fresh_object(value))


def _holds_tensors(value: Any) -> bool:
    copies: dict[int, Any] = {}
    _enter_copies(value, copies, set())
    return any(isinstance(part, torch.Tensor) for part in copies.values())
