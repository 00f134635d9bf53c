"""Records the calls that tests make of autograd Functions, which pass no dispatcher."""

import collections
import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from cct import _library, _torch
from cct._callable import is_subclass
from cct._torch import tree_leaves, tree_map_only

# Of one Function. Each is of other sizes, dtypes or options.
_MOST_CALLS = 8
CALL_THREW = "the call threw"


class FunctionCall(NamedTuple):
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    caller: str  # The test.


def _signature_of(call: Any) -> str:
    def describe(leaf: Any) -> object:
        if isinstance(leaf, torch.Tensor):
            return list(leaf.shape), leaf.dtype, leaf.device.type, leaf.requires_grad
        return leaf if isinstance(leaf, int | float | str | torch.dtype) else type(leaf).__name__

    return hashlib.sha256(repr([*map(describe, tree_leaves(call))]).encode()).hexdigest()[:12]


class FunctionCalls:
    """Until it is closed."""

    def __init__(self, max_elements: int) -> None:
        self.test = ""
        self.kept: dict[type, dict[str, FunctionCall]] = collections.defaultdict(dict)
        self.skipped: collections.Counter[tuple[type, str]] = collections.Counter()
        self._max_elements = max_elements
        self._copy_if_new = torch.compiler.disable(self._copy_of_new_call)
        self._patch = _torch.around_every_function(self._apply)
        self._patch.start()

    def close(self) -> None:
        self._patch.stop()

    def _apply(self, usual: Callable[..., Any], function: type, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        new = None
        if _library.package_of(function.__module__) != "torch":
            new = self._copy_if_new(function, (args, kwargs))
        try:
            outputs = usual(*args, **kwargs)
        except BaseException:
            self.skipped[function, CALL_THREW] += 1
            raise
        if new is not None:
            self.kept[function][new[0]] = new[1]
        return outputs

    def _copy_of_new_call(self, function: type, call: Any) -> tuple[str, FunctionCall] | None:
        tensors = [leaf for leaf in tree_leaves(call) if isinstance(leaf, torch.Tensor)]
        if any(is_subclass(x) or x.is_meta or _torch.is_transformed(x) for x in tensors):
            refusal = "the call is under a transform, or on a tensor subclass"
        elif (signature := _signature_of(call)) in self.kept[function]:
            return None
        elif sum(tensor.numel() for tensor in tensors) > self._max_elements:
            refusal = f"more than max_elements ({self._max_elements}) tensor elements"
        elif len(self.kept[function]) == _MOST_CALLS:
            refusal = f"{_MOST_CALLS} calls were kept already"
        else:
            args, kwargs = tree_map_only(torch.Tensor, _torch.unseen_copy, call)
            return signature, FunctionCall(args, kwargs, self.test)
        self.skipped[function, refusal] += 1
        return None
