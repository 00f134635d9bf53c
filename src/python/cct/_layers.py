"""Makes each call of a torch.nn layer a call of one operator. See Note [PyTorch's faults]."""

import contextlib
import functools
from typing import Any, Generic, NamedTuple
from unittest import mock

import torch

from cct import _registrations, _torch
from cct._process import native
from cct._state import State

# A larger module is taken layer by layer, since nothing bounds the permutations of one call.
_MOST_TENSORS = 8


def _module_bases(module: object) -> list[type]:
    plumbing = (object, Generic)
    return [base for base in type(module).__mro__ if base not in plumbing]


def is_stock(module: object) -> bool:
    """Whether torch.nn has written all that it runs, hooks and activations included."""
    # Layers that each work may not go together, as an in-place one after one that saves its output.
    if not isinstance(module, torch.nn.Module) or isinstance(module, torch.nn.Sequential):
        return False
    held = [value for part in module.modules() for value in (part, *vars(part).values())]
    held += [item for value in held if isinstance(value, dict) for item in value.values()]
    # A parametrization makes a class of torch.nn's own, which derives from the user's.
    held += [base for part in module.modules() for base in _module_bases(part)]
    homes = (getattr(value, "__module__", None) or "" for value in held if callable(value))
    return not any(map(_torch.is_subclass, held)) and all(map(_torch.is_home_of_modules, homes))


class _Shape(NamedTuple):
    """Some nested values, but for their tensors."""

    structure: Any
    others: list[Any]  # With `...` in a tensor's place.

    @classmethod
    def split(cls, values: Any) -> tuple["_Shape", list[Any]]:
        paths, structure = _torch.tree_flatten_with_path(values)
        others = [... if isinstance(leaf, torch.Tensor) else leaf for _, leaf in paths]
        return cls(structure, others), [x for _, x in paths if isinstance(x, torch.Tensor)]

    def join(self, tensors: list[Any]) -> Any:
        given = iter(tensors)
        leaves = [next(given) if other is ... else other for other in self.others]
        return _torch.tree_unflatten(leaves, self.structure)


_usual_call = torch.nn.Module.__call__
# By a key that layers which are alike share. It is the operator's first argument.
_latest: dict[str, tuple[Any, State, _Shape]] = {}
_results: dict[str, _Shape] = {}


def _kernel(key: str, tensors: list[Any]) -> list[Any]:
    layer, state, shape = _latest[key]
    args, kwargs, own = shape.join(tensors)
    with mock.patch.object(torch.nn.Module, "__call__", _usual_call), state.replaced(own):
        _results[key], outputs = _Shape.split(layer(*args, **kwargs))
    return outputs


@functools.cache
def _library() -> Any:
    namespace, _, name = native.LAYER_OPERATOR.partition("::")
    library = torch.library.Library(namespace, "FRAGMENT")
    library.define(f"{name}(str key, Tensor[] tensors) -> Tensor[]")
    for key in ("CompositeImplicitAutograd", "FuncTorchBatchedDecomposition"):
        library.impl(name, _kernel, key)
    return library


def _call(module: Any, is_whole: bool, /, *args: Any, **kwargs: Any) -> Any:
    state = State.of(module) if is_stock(module) else None
    if state is None or (len(state.tensors) > _MOST_TENSORS and not is_whole):
        return _usual_call(module, *args, **kwargs)
    shape, tensors = _Shape.split((args, kwargs, state.tensors))
    key = f"{type(module).__name__} {module} {module.training} {shape}"
    _latest[key] = module, state, shape
    outputs = _registrations.operator_named(native.LAYER_OPERATOR)(key, tensors)
    return _results[key].join(outputs)


def as_operator_calls(is_whole: bool) -> contextlib.ExitStack:
    """Until the result is closed."""
    _library()
    scope = contextlib.ExitStack()
    scope.callback(_latest.clear)
    call = functools.partialmethod(_call, is_whole)
    scope.enter_context(mock.patch.object(torch.nn.Module, "__call__", call))
    return scope
