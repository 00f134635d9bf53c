"""Brings the two sides of `verify` to a form that the native module takes."""

import inspect
import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch

from cct import _torch
from cct._callable import Callable, is_function
from cct._isolation import Keywords, isolated
from cct._process import enter, native, no_logging


def _load(path: Path) -> Any:
    with no_logging(), path.open("rb") as file:  # By its name, it would have to end in .pt2.
        return torch.export.load(file)


def load_exported(file: bytes) -> Callable:
    path = Path(os.fsdecode(file))
    program = _load(path)
    if program.example_inputs is None:
        # Any tensors will do, as only their places and their names are of use.
        leaves = [torch.empty(0)] * program.call_spec.in_spec.num_leaves
        exported = Callable(program.module(), *program.call_spec.in_spec.unflatten(leaves))
        exported.inputs = {}
    else:
        exported = Callable(program.module(), *program.example_inputs)
    exported.name = path.name
    exported.keep_options()
    return exported.side()


def _runnable(model: Any) -> Any:
    if isinstance(model, str | os.PathLike):
        if not native.is_exported(os.fsencode(model)):
            raise ValueError(
                f"{model}: not from torch.export.save. `python -m cct verify` reads a TorchScript "
                "module or an AOTInductor package."
            )
        model = _load(Path(model))
    if isinstance(model, torch.export.ExportedProgram):
        return model.module()
    if not callable(model):
        raise TypeError(f"cct verifies a module, a callable or an exported program, not {model!r}")
    return model


def run(
    reference: Any,
    candidate: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None,
    keywords: Keywords,
) -> str:
    """Returns the JSON report."""
    __tracebackhide__ = True
    call = (args,) if isinstance(args, torch.Tensor) else tuple(args), dict(kwargs or {})
    return isolated(_verify, keywords, reference, candidate, call)


def _flags_left_out(side: Any, args: Any, kwargs: Any) -> dict[str, bool]:
    """With their defaults."""
    if is_function(side) or _torch.is_compiled(side):
        return {}
    try:
        signature = inspect.signature(side.forward if isinstance(side, torch.nn.Module) else side)
        given = signature.bind(*args, **kwargs).arguments
    except (TypeError, ValueError):  # Many of PyTorch's own have no signature.
        return {}
    return {
        name: each.default
        for name, each in signature.parameters.items()
        if type(each.default) is bool and name not in given and each.kind != each.POSITIONAL_ONLY
    }


def sides_of(
    reference: Any, candidate: Any, call: tuple[Any, Any], *, with_flags: bool = False
) -> tuple[Callable, Callable]:
    """`with_flags` spells out those that both leave at one default, for a search to change."""
    reference, candidate = _runnable(reference), _runnable(candidate)
    args, kwargs = call
    flags = _flags_left_out(reference, *call).items() & _flags_left_out(candidate, *call).items()
    call = args, kwargs | dict(sorted(flags if with_flags else ()))
    expected = Callable(reference, *call).side()
    actual = Callable(candidate, *call, expected.names).side(like=expected.state)
    return expected, actual


def _title_of(candidate: Any) -> str:
    """Empty unless its type's name would say little."""
    if _torch.is_custom_op(candidate):
        return _torch.declaration_of(candidate)[0]
    return getattr(candidate.func, "__name__", "") if isinstance(candidate, partial) else ""


def _verify(keywords: Keywords, reference: Any, candidate: Any, call: tuple[Any, Any]) -> str:
    __tracebackhide__ = True
    expected, actual = sides_of(reference, candidate, call, with_flags=True)
    label = _title_of(candidate) or actual.name
    if label == expected.name:
        label = "the candidate"
    if _torch.is_compiled(candidate):
        label = f"torch.compile({actual.name})"
    actual.name = expected.name
    return enter(native.verify, keywords, expected, actual, label)
