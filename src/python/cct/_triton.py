"""All that cct uses of Triton, which is optional. See Note [Triton].

The patches stay once they are made, and do nothing outside a check.
"""

import contextlib
import functools
import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from cct import _native as native
from cct import _torch

_spec = importlib.util.find_spec("triton")
FOLDERS = (f"{Path(_spec.origin).parent}/",) if _spec and _spec.origin else ()
"""Where its own Python is, if it is installed."""

_checks_running: list[None] = []


def _is_interpreting() -> bool:
    return os.environ.get("TRITON_INTERPRET", "0").lower() in ("1", "true", "on", "y", "yes")


def _patch(owner: Any, name: str, within_checks: Callable[..., Any]) -> None:
    """`within_checks` gets the usual method, and then the arguments."""
    usual = getattr(owner, name)

    @functools.wraps(usual)
    def either(*args: Any, **kwargs: Any) -> Any:
        return within_checks(usual, *args, **kwargs) if _checks_running else usual(*args, **kwargs)

    setattr(owner, name, either)


def _load(usual: Any, /, *args: Any, **kwargs: Any) -> Any:
    native.tell_of_access(0)
    return usual(*args, **kwargs)


def _store(usual: Any, builder: Any, pointers: Any, /, *args: Any, **kwargs: Any) -> Any:
    native.tell_of_access(int(pointers.data.flat[0]))
    return usual(builder, pointers, *args, **kwargs)


def _launch(usual: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A `triton_op`'s fake kernel is its own function, and counts on the launch doing nothing."""
    if any(map(_torch.has_no_data, (*args, *kwargs.values()))):
        return None
    return usual(*args, **kwargs)


def _autotune(usual: Any, tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The interpreter has nothing to time them on."""
    every = tuner.configs
    tuner.nargs = dict(zip(tuner.arg_names, args, strict=False))
    fitting = tuner.prune_configs(kwargs) if len(every) > 1 else every
    number = native.tell_of_autotune(len(fitting))
    if number == 0 and not _is_interpreting():
        return usual(tuner, *args, **kwargs)
    tuner.configs = [fitting[max(number - 1, 0) % len(fitting)]]
    try:
        return usual(tuner, *args, **kwargs)
    finally:
        tuner.configs = every


@functools.cache
def _patch_all() -> None:
    _patch(importlib.import_module("triton.runtime.autotuner").Autotuner, "run", _autotune)
    interpreter = importlib.import_module("triton.runtime.interpreter")
    _patch(interpreter.GridExecutor, "__call__", _launch)
    _patch(interpreter.InterpreterBuilder, "create_masked_load", _load)
    _patch(interpreter.InterpreterBuilder, "create_masked_store", _store)


def patch_if_in_use() -> None:
    if FOLDERS and (_is_interpreting() or "triton" in sys.modules):
        _patch_all()


@contextlib.contextmanager
def watched() -> Iterator[None]:
    """For the length of a run of checks."""
    patch_if_in_use()
    _checks_running.append(None)
    try:
        yield
    finally:
        _checks_running.pop()


def cause_of(error: BaseException) -> BaseException:
    """What a kernel raised, if the interpreter has wrapped it. That has the kernel's frames."""
    while type(error).__name__ == "InterpreterError" and error.__cause__ is not None:
        error = error.__cause__
    return error
