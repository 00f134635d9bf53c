"""Brings each kind of subject to a form that the native module takes."""

import copy
import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.utils._pytree import keystr, tree_flatten_with_path, tree_leaves, tree_unflatten

from cct import _registrations
from cct._process import enter, native, warm_up

_PLAIN_VALUES = (type(None), int, float, complex, str, torch.dtype, torch.device)
_SUBCLASS_KEY = torch._C.DispatchKey.Python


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


def _require_plain(values: object) -> None:
    for value in tree_leaves(values):
        if torch.nn.parameter.is_lazy(value):
            raise TypeError("a lazy module has no parameters yet: call it once first")
        if isinstance(value, torch.Tensor) and torch._C._dispatch_keys(value).has(_SUBCLASS_KEY):
            raise TypeError(f"cct wraps plain tensors itself, and got a {type(value).__name__}")


def _stand_in(module: Any) -> Any:
    """A module with the same tensors, whose attributes can change with no effect on the user's."""
    twin = object.__new__(type(module))
    for name, value in vars(module).items():
        vars(twin)[name] = copy.copy(value) if isinstance(value, list | dict | set) else value
    for name, child in module._modules.items():
        twin._modules[name] = None if child is None else _stand_in(child)
    return twin


class Callable:
    """A function or a module with its arguments, as a function of their tensors alone."""

    def __init__(self, subject: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        owner = (
            getattr(subject, "__self__", None) if _is_named(subject, "apply", "forward") else None
        )
        if isinstance(owner, torch.nn.Module) or _is_function(owner):
            subject = owner
        self._is_module = isinstance(subject, torch.nn.Module)
        self._function = subject.apply if _is_function(subject) else subject
        self.name = getattr(subject, "__name__", type(subject).__name__).strip("<>")
        self.body = subject.forward if self._is_module or _is_function(subject) else subject
        self.state: dict[str, Any] = {}
        if isinstance(subject, torch.jit.ScriptModule):
            raise TypeError("cct.check takes the module that was scripted, and `cct verify` this")
        if self._is_module:
            self.state = dict((*subject.named_parameters(), *subject.named_buffers()))
            _require_plain(self.state)

        paths, self._structure = tree_flatten_with_path((args, kwargs))
        self._leaves = [leaf for _, leaf in paths]
        self._places = [i for i, x in enumerate(self._leaves) if isinstance(x, torch.Tensor)]
        names = _positional_names(self.body)
        self.inputs = {_slot_name(paths[i][0], names): self._leaves[i] for i in self._places}

    def __call__(self, inputs: list[Any], state: list[Any]) -> list[Any]:
        given = dict(zip(self._places, inputs, strict=True))
        leaves = [given.get(place, leaf) for place, leaf in enumerate(self._leaves)]
        args, kwargs = tree_unflatten(leaves, self._structure)
        if not self._is_module:
            return _tensors_in(self._function(*args, **kwargs))
        named = dict(zip(self.state, state, strict=True))
        module = _stand_in(self._function)
        return _tensors_in(torch.func.functional_call(module, named, args, kwargs))


def _is_named(subject: object, *names: str) -> bool:
    return getattr(subject, "__name__", None) in names


def _is_function(subject: object) -> bool:
    return isinstance(subject, type) and issubclass(subject, torch.autograd.Function)


def _positional_names(function: Any) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Many of PyTorch's own have no signature.
        return []
    return [p.name for p in parameters if p.kind < p.VAR_POSITIONAL and p.name != "ctx"]


def _slot_name(path: Sequence[Any], names: list[str]) -> str:
    group, argument, *within = path
    if group.idx == 1:
        return f"{argument.key}{keystr(within)}"
    name = names[argument.idx] if argument.idx < len(names) else f"arg{argument.idx}"
    return f"{name}{keystr(within)}"


def _operator_name(subject: Any, call: tuple[Any, Any] | None) -> str | None:
    """With no call, a packet stands for all of its overloads."""
    if isinstance(subject, torch._library.custom_ops.CustomOpDef):
        subject = subject._opoverload
    if isinstance(subject, torch._ops.OpOverloadPacket):
        name: str = subject._qualified_op_name
        if call is None:
            return name
        subject = getattr(subject, torch._C._jit_resolve_packet(name, *call[0], **call[1]))
    if isinstance(subject, torch._ops.OpOverload):
        overload = subject._schema.overload_name or ("default" if call is None else "")
        return f"{subject._schema.name}.{overload}".removesuffix(".")
    return subject if isinstance(subject, str) else None


def run(
    subject: Any,
    args: Sequence[Any] | None,
    kwargs: Mapping[str, Any] | None,
    keywords: dict[str, list[str]],
) -> str:
    """Returns the JSON report."""
    __tracebackhide__ = True
    if isinstance(args, torch.Tensor):
        args = (args,)
    call = None if args is None and kwargs is None else (tuple(args or ()), dict(kwargs or {}))
    _require_plain(call)
    name = _operator_name(subject, call)
    if name is None and not callable(subject):
        raise TypeError(f"cct checks an operator, a module or a callable, and not {subject!r}")
    if torch._library.custom_ops.OPDEFS or (name and not name.startswith("aten::")):
        warm_up()
    if name is not None and call is None:
        return enter(native.check_selection, keywords, [name])
    if call is None:
        raise TypeError(f"{subject!r} has no schema to find samples from, so it needs args")
    if name is not None:
        return enter(native.check_operator, keywords, name, *call)
    function = Callable(subject, *call)
    _registrations.callables[function.name] = function.body
    try:
        return enter(native.check_callable, keywords, function)
    finally:
        _registrations.callables.pop(function.name, None)
