"""Records the calls that tests make of autograd Functions, which pass no dispatcher."""

import collections
import contextlib
import functools
import hashlib
from typing import Any, NamedTuple
from unittest import mock

import torch

from cct import _callable, _library, _torch
from cct._process import native
from cct._torch import is_subclass, tree_leaves, tree_map_only

# Of one Function. Past the first limit, a call must differ from the rest in more than its sizes.
_USUAL_CALLS = 8
_MOST_CALLS = 64
CALL_THREW = "the call threw"


class FunctionCall(NamedTuple):
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    autocast: tuple[str, torch.dtype] | None  # With the type of its device.
    caller: str  # The test.


def _autocast_on(device: str) -> tuple[str, torch.dtype] | None:
    is_on = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return (device, torch.get_autocast_dtype(device)) if is_on else None


def _signature_of(call: Any) -> str:
    def describe(leaf: Any) -> object:
        if isinstance(leaf, torch.Tensor):
            return list(leaf.shape), leaf.dtype, leaf.device.type, leaf.requires_grad
        return leaf if isinstance(leaf, int | float | str | torch.dtype) else type(leaf).__name__

    return hashlib.sha256(repr([*map(describe, tree_leaves(call))]).encode()).hexdigest()[:12]


def _traits_of(call: Any) -> set[object]:
    """What code tends to branch on, each with its place in the call."""

    def describe(leaf: Any) -> object:
        if isinstance(leaf, torch.Tensor):
            return leaf.dim(), leaf.dtype, leaf.device.type, leaf.requires_grad
        if type(leaf) in (int, float):
            return leaf if leaf in (0, 1) else f"sign {leaf > 0}"
        return leaf if isinstance(leaf, bool | str | torch.dtype) else type(leaf)

    return set(enumerate(map(describe, tree_leaves(call))))


class FunctionCalls:
    """Until it is closed. It wraps each `forward`, since an `apply` may have been bound earlier."""

    def __init__(self, max_elements: int) -> None:
        self.test = ""
        self.kept: dict[type, dict[str, FunctionCall]] = collections.defaultdict(dict)
        self.skipped: collections.Counter[tuple[type, str]] = collections.Counter()
        self._max_elements = max_elements
        self._originals: dict[object, Any] = {}  # By wrapper.
        self._patches = contextlib.ExitStack()
        self.close = self._patches.close
        for function in list(_library.concrete_functions()):
            self._watch(function)

        def on_subclass(function: Any) -> None:
            if _library.is_concrete(function):
                self._watch(function)

        self._patch(torch.autograd.Function, "__init_subclass__", classmethod(on_subclass))

    def _patch(self, kind: type, name: str, value: object) -> None:
        self._patches.enter_context(mock.patch.object(kind, name, value))

    def _watch(self, function: Any) -> None:
        usual = self._originals.get(function.forward, function.forward)
        first = int(_callable.takes_context(function))

        def recorded(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            new = self._copy_of_new_call(function, (args[first:], kwargs))
            try:
                outputs = usual(*args, **kwargs)
            except BaseException:
                self.skipped[function, CALL_THREW] += 1
                raise
            if new is not None:
                self.kept[function][new[0]] = new[1]
            return outputs

        # Dynamo may trace this one, and 2.8 takes nothing but functions in its closure.
        @functools.wraps(usual)
        def forward(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            # With grad mode on, it is not autograd that calls it.
            if torch.compiler.is_compiling() or torch.is_grad_enabled():
                return usual(*args, **kwargs)
            return recorded(*args, **kwargs)

        self._originals[forward] = usual
        self._patch(function, "forward", staticmethod(forward))

    def _has_enough_like(self, function: type, call: Any) -> bool:
        kept = self.kept[function].values()
        known = (_traits_of(((each.args, each.kwargs), each.autocast)) for each in kept)
        return len(kept) >= _USUAL_CALLS and not _traits_of(call).difference(*known)

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def _copy_of_new_call(self, function: type, call: Any) -> tuple[str, FunctionCall] | None:
        tensors = [leaf for leaf in tree_leaves(call) if isinstance(leaf, torch.Tensor)]
        device = next((x.device for x in tensors if not x.is_cpu), torch.device("cpu"))
        autocast = _autocast_on(device.type)
        if any(is_subclass(x) or x.is_meta or _torch.is_transformed(x) for x in tensors):
            refusal = "the call is under a transform, or on a tensor subclass"
        elif native.is_capturing(str(device)):
            refusal = "a graph is being captured"
        elif (signature := _signature_of((call, autocast))) in self.kept[function]:
            return None
        elif sum(tensor.numel() for tensor in tensors) > self._max_elements:
            refusal = f"more than max_elements ({self._max_elements}) tensor elements"
        elif len(self.kept[function]) == _MOST_CALLS:
            refusal = f"{_MOST_CALLS} calls were kept already"
        elif self._has_enough_like(function, (call, autocast)):
            refusal = f"{_USUAL_CALLS} calls or more were kept already, with the same options"
        else:
            args, kwargs = tree_map_only(torch.Tensor, _torch.unseen_copy, call)
            return signature, FunctionCall(args, kwargs, autocast, self.test)
        self.skipped[function, refusal] += 1
        return None
