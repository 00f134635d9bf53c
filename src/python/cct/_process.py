"""Loads the native module, and fits the interpreter to what that does."""

import contextlib
import faulthandler
import gc
import importlib
import io
import logging
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import torch

T = TypeVar("T")


def _require_same_torch() -> None:
    built_for = Path(__file__).with_name("torch_release.txt").read_text().strip()
    if not torch.__version__.startswith(built_for + "."):
        raise ImportError(
            f"this cct was built for PyTorch {built_for}, and you have {torch.__version__}. "
            "Build it again: pip install --no-cache-dir ..., or uv pip install --no-cache ..."
        )


_require_same_torch()
from cct import _native as native  # noqa: E402
from cct import _torch  # noqa: E402

_torch.let_higher_order_operators_through(native.ROUTER_KEY)
_one_at_a_time = threading.RLock()

__all__ = ["enter", "flush_output", "in_worker", "native", "no_logging", "warm_up"]


def enter(function: Callable[..., T], *args: Any) -> T:
    """Calls a native function that runs checks. A finding's frames end here."""
    __tracebackhide__ = True
    # A warning would be repeated for each permutation, or be made an error by the caller's filter.
    with _one_at_a_time, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return function(*args)


def warm_up() -> None:
    """Imports what a Python operator does on its first call, or else each worker would."""
    was_collecting = gc.isenabled()
    gc.disable()  # They make many objects and no garbage.
    try:
        _torch.import_for_calls()
        importlib.import_module("cct._fakes")
    finally:
        if was_collecting:
            gc.enable()


@contextlib.contextmanager
def no_logging() -> Iterator[None]:
    """PyTorch logs each exception, which is a finding here."""
    outer = logging.root.manager.disable
    if "TORCH_LOGS" not in os.environ:
        logging.disable()
    try:
        yield
    finally:
        logging.disable(outer)


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        if stream is not None:
            stream.flush()


def in_worker() -> None:
    faulthandler.disable()  # The worker reports its own death.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
