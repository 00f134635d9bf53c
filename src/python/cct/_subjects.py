"""Brings each kind of subject to a form that the native module takes."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from cct import _registrations
from cct._callable import Callable, require_plain
from cct._process import enter, native, warm_up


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
    require_plain(call)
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
    if isinstance(subject, torch.jit.ScriptModule) or hasattr(subject, "get_compiler_config"):
        raise TypeError("cct.check takes what was scripted or compiled, and cct.verify the result")
    function = Callable(subject, *call)
    _registrations.callables[function.name] = function.body
    try:
        return enter(native.check_callable, keywords, function)
    finally:
        _registrations.callables.pop(function.name, None)
