"""Loads the native module, and fits the interpreter to what that does."""

import contextlib
import faulthandler
import gc
import importlib
import io
import logging
import os
import queue
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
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
from cct import _torch, _triton  # noqa: E402

_torch.let_higher_order_operators_through(native.ROUTER_KEY)
_one_at_a_time = threading.RLock()
_pools: list[Any] = []

__all__ = [
    "Unsendable",
    "enter",
    "flush_output",
    "native",
    "no_logging",
    "settle_autograd",
    "warm_up",
]


class Unsendable(Exception):
    """Says why a check cannot run in some other process."""


def enter(function: Callable[..., T], *args: Any) -> T:
    """Calls a native function that runs checks. A finding's frames end here."""
    __tracebackhide__ = True
    # A warning would be repeated for each permutation, or be made an error by the caller's filter.
    with _one_at_a_time, _triton.watched(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return function(*args)


def warm_up() -> None:
    """Imports what a Python operator does on its first call, or else each worker would."""
    was_collecting = gc.isenabled()
    gc.disable()  # They make many objects and no garbage.
    try:
        _torch.import_for_calls()
        importlib.import_module("cct._functions")
        importlib.import_module("cct._fakes").fill_caches()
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


def settle_autograd() -> None:
    """For a process of cct's own, before it imports the user's code.

    Autograd's first backward starts a thread for each device that it knows, and no fork can
    differentiate after that. torch.compile makes up a device on a machine that has none.
    """
    if torch.accelerator.current_accelerator() is None:
        torch.ones((), requires_grad=True).backward()


def _thread_pools() -> set[Any]:
    """Each thread of a ThreadPoolExecutor has a weak reference to it as its first argument."""
    firsts = (first for t in threading.enumerate() for first in getattr(t, "_args", ())[:1])
    owners = (first() for first in firsts if isinstance(first, weakref.ref))
    return {owner for owner in owners if isinstance(owner, ThreadPoolExecutor)}


def before_fork() -> None:
    _triton.patch_if_in_use()  # An --import may have brought it.
    flush_output()
    _pools[:] = _thread_pools()


def in_worker() -> None:
    for pool in _pools:  # Or it would hand its tasks to threads that are gone.
        vars(pool).update(
            _threads=set(),
            _idle_semaphore=threading.Semaphore(0),
            _work_queue=queue.SimpleQueue(),
            _shutdown_lock=threading.Lock(),
        )
    gc.freeze()  # Or a collection would copy every page that has an object.
    faulthandler.disable()  # The worker reports its own death.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
