"""Brings each kind of subject to a form that the native module takes."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch

from cct import _registrations, _torch
from cct._callable import Callable
from cct._isolation import Keywords, isolated
from cct._process import enter, native, warm_up
from cct._references import for_operator
from cct._sides import sides_of


def _operator_name(subject: Any, call: tuple[Any, Any] | None) -> str | None:
    """With no call, a packet stands for all of its overloads."""
    subject = _torch.as_operator(subject)
    if _torch.is_packet(subject):
        if call is None:
            return _torch.name_of_packet(subject)
        subject = _torch.overload_for(subject, *call)
    if _torch.is_overload(subject):
        schema = _torch.schema_of(subject)
        overload = schema.overload_name or ("default" if call is None else "")
        return f"{schema.name}.{overload}".removesuffix(".")
    return subject if isinstance(subject, str) else None


def run(
    subject: Any,
    args: Sequence[Any] | None,
    kwargs: Mapping[str, Any] | None,
    reference: Any,
    keywords: Keywords,
) -> str:
    """Returns the JSON report."""
    __tracebackhide__ = True
    if reference is not None and not callable(reference):
        raise TypeError(f"a reference is a module or a callable, and not {reference!r}")
    if isinstance(args, torch.Tensor):
        args = (args,)
    call = None if args is None and kwargs is None else (tuple(args or ()), dict(kwargs or {}))
    return isolated(_check, keywords, subject, call, reference)


def _check(keywords: Keywords, subject: Any, call: tuple[Any, Any] | None, reference: Any) -> str:
    __tracebackhide__ = True
    name = _operator_name(subject, call)
    if name is None and not callable(subject):
        raise TypeError(f"cct checks an operator, a module or a callable, and not {subject!r}")
    if _torch.has_custom_ops() or (name and not name.startswith("aten::")):
        warm_up()
    if name is not None and call is None:
        return enter(native.check_selection, keywords, [name], for_operator(name, reference))
    if call is None:
        raise TypeError(f"{subject!r} has no schema to find samples from, so it needs args")
    if name is not None and not any(map(_torch.is_subclass, _torch.tree_leaves(call))):
        return enter(native.check_operator, keywords, name, *call, for_operator(name, reference))
    if name is not None:
        subject = _registrations.operator_named(name)
    if isinstance(subject, torch.jit.ScriptModule) or _torch.is_compiled(subject):
        raise TypeError("cct.check takes what was scripted or compiled, and cct.verify the result")
    sides = None if reference is None else sides_of(reference, subject, call)
    return check_callable(keywords, Callable(subject, *call), sides)


def for_a_part(keywords: Keywords) -> Keywords:
    """For a run whose report `native.conclude` will join to others, judge and write."""
    later = {"expect", "fail_on", *(name.replace("-", "_") for name in native.output_flags())}
    return {name: texts for name, texts in keywords.items() if name not in later}


@contextlib.contextmanager
def known_by_name(function: Callable) -> Iterator[None]:
    """So that expectations may name it, and reports find its source."""
    _registrations.callables[function.name] = function.body
    try:
        yield
    finally:
        _registrations.callables.pop(function.name, None)


def check_callable(
    keywords: Keywords, function: Callable, sides: tuple[Callable, Callable] | None = None
) -> str:
    __tracebackhide__ = True
    with known_by_name(function):
        return enter(native.check_callable, keywords, function, sides)
