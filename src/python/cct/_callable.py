"""A function or a module with its arguments, as a function of their tensors alone."""

import contextlib
import copy
import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from cct import _torch
from cct._state import State
from cct._torch import keystr, tree_flatten_with_path, tree_leaves, tree_unflatten

_PLAIN_VALUES = (type(None), int, float, complex, str, torch.dtype, torch.device)


def _tensors_in(value: object) -> list[Any]:
    tensors = []
    for leaf in tree_leaves(value):
        if isinstance(leaf, torch.Tensor):
            tensors.append(leaf)
        elif dataclasses.is_dataclass(leaf):
            tensors += _tensors_in([getattr(leaf, part.name) for part in dataclasses.fields(leaf)])
        elif not isinstance(leaf, _PLAIN_VALUES):
            raise TypeError(f"cct cannot see into a {type(leaf).__name__}: return its tensors")
    return tensors


def _with_structure(value: Any) -> Any:
    """All of an output, as tensors and None within tuples and dicts."""
    if value is None or isinstance(value, torch.Tensor):
        return value
    if dataclasses.is_dataclass(value):
        value = {part.name: getattr(value, part.name) for part in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): _with_structure(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return tuple(_with_structure(item) for item in value)
    if isinstance(value, int | float | complex):
        return torch.tensor(value, device="cpu")
    if isinstance(value, _PLAIN_VALUES):
        return torch.tensor([ord(letter) for letter in str(value)], device="cpu")
    return tuple(_tensors_in(value))


def require_plain(values: object) -> None:
    for value in tree_leaves(values):
        if torch.nn.parameter.is_lazy(value):
            raise TypeError("a lazy module has no parameters yet: call it once first")
        if isinstance(value, torch.Tensor) and _torch.dispatches_to_python(value):
            raise TypeError(f"cct wraps plain tensors itself, and got a {type(value).__name__}")


class Callable:
    def __init__(self, subject: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        owner = (
            getattr(subject, "__self__", None) if _is_named(subject, "apply", "forward") else None
        )
        if isinstance(owner, torch.nn.Module) or _is_function(owner):
            subject = owner
        self.function: Any = subject.apply if _is_function(subject) else subject
        subject = _torch.uncompiled_module(subject)
        self.name = getattr(subject, "__name__", type(subject).__name__).strip("<>")
        has_forward = isinstance(subject, torch.nn.Module) or _is_function(subject)
        self.body = subject.forward if has_forward else subject
        self.state = State.of(self.function)
        require_plain(self.state.tensors)
        self._is_side = False

        paths, self._structure = tree_flatten_with_path((args, kwargs))
        self._leaves = [leaf for _, leaf in paths]
        self._places = [i for i, x in enumerate(self._leaves) if isinstance(x, torch.Tensor)]
        self._names = _positional_names(self.body)
        self.inputs = {
            "".join(_slot_name(paths[i][0], self._names)): self._leaves[i] for i in self._places
        }

    def side(self, compiler: Any = None, like: State | None = None) -> "Callable":
        """For a comparison, which also sees all that it captures, assigns and returns."""
        side = copy.copy(self)
        side._is_side = True
        side.state = State.of(self.function, captures=True, like=like)
        require_plain(side.state.tensors)
        if compiler is not None:
            side.function = compiler(self.function)
        return side

    def arguments(self, inputs: list[Any]) -> Any:
        """`inputs` has its tensors, or else every one of its arguments."""
        leaves = tree_leaves(inputs)
        if len(leaves) == len(self._places):
            given = dict(zip(self._places, leaves, strict=True))
            leaves = [given.get(place, leaf) for place, leaf in enumerate(self._leaves)]
        elif len(leaves) != len(self._leaves):
            raise TypeError(f"{self.name} takes {len(self._places)} tensors, not {len(leaves)}")
        return tree_unflatten(leaves, self._structure)

    def __call__(self, inputs: list[Any], state: list[Any]) -> list[Any]:
        args, kwargs = self.arguments(inputs)
        given = dict(zip(self.state.tensors, state, strict=True))
        before = self._held_by(args, kwargs)
        if self._is_side:
            outputs = [self._call_side(args, kwargs, given)]
        else:
            with self.state.replaced(given):
                outputs = _tensors_in(self.function(*args, **kwargs))
        after = self._held_by(args, kwargs)
        stored = {name: x for name, x in after.items() if x is not before.get(name)}
        return [*outputs, stored] if stored else outputs

    def _held_by(self, args: Any, kwargs: Any) -> dict[str, Any]:
        """The tensors in lists and dicts, where a call may put others, as in a cache."""
        if not any(isinstance(x, list | tuple | dict) for x in (*args, *kwargs.values())):
            return {}
        return {
            "after({}){}".format(*_slot_name(path, self._names)): leaf
            for path, leaf in tree_flatten_with_path((args, kwargs))[0]
            if isinstance(leaf, torch.Tensor)
        }

    def resumed(self, state: list[Any]) -> contextlib.ExitStack:
        """Until the result is closed, a backward that runs the forward again finds `state`."""
        given = dict(zip(self.state.tensors, state, strict=True))
        scope = contextlib.ExitStack()
        scope.enter_context(self.state.swapped(given | self._copies_of_buffers(given)))
        return scope

    def _copies_of_buffers(self, given: dict[str, Any]) -> dict[str, Any]:
        """A buffer's last value goes into the given tensor, so autograd must not save that."""
        names = self.state.buffers if self._is_side else ()
        return {name: given[name].clone() for name in names if not given[name].requires_grad}

    def _call_side(self, args: Any, kwargs: Any, given: dict[str, Any]) -> Any:
        for name, tensor in given.items():
            # Dynamo takes a parameter's sizes to be fixed, and Inductor its memory.
            if isinstance(self.state.tensors[name], torch.nn.Parameter) and tensor.is_leaf:
                _torch.make_parameter(tensor)
        buffers = self._copies_of_buffers(given)
        used = given | buffers
        with self.state.replaced(used):
            output = _with_structure(self.function(*args, **kwargs))
        for name in buffers:
            if used[name] is not None:
                given[name].data = used[name].detach()
        return output


def _is_named(subject: object, *names: str) -> bool:
    return getattr(subject, "__name__", None) in names


def _is_function(subject: object) -> bool:
    return isinstance(subject, type) and issubclass(subject, torch.autograd.Function)


def _positional_names(function: Any) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (ValueError, TypeError):  # Many of PyTorch's own have no signature.
        return []
    return [p.name for p in parameters if p.kind < p.VAR_POSITIONAL and p.name != "ctx"]


def _slot_name(path: Sequence[Any], names: list[str]) -> tuple[str, str]:
    """The argument, and the way to a tensor within it."""
    group, argument, *within = path
    if group.idx == 1:
        return argument.key, keystr(within)
    name = names[argument.idx] if argument.idx < len(names) else f"arg{argument.idx}"
    return name, keystr(within)
