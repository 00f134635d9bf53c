"""Copies of the arguments that are no plain tensors, which a call may write."""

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
