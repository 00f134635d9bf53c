"""Where a check runs: in forks of this process, in those of a clean one, or else right here."""

import contextlib
import functools
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from cct._process import Unsendable, enter, native
from cct._state import State
from cct._torch import tree_leaves

Keywords = dict[str, list[str]]

_FOR_WORKERS = ("jobs", "memory", "timeout")


@functools.lru_cache(maxsize=1)
def _can_fork(device: str, _threads: frozenset[Path]) -> bool:
    """Finding out takes a fork, and only a new thread can change the answer."""
    return enter(native.can_work_in_a_fork, device)


def _run_in_forks(run: Callable[..., str], keywords: Keywords, call: tuple[Any, ...]) -> str:
    """Raises `Unsendable`, with the cause, if no fork of this process can do it."""
    __tracebackhide__ = True
    device = keywords.get("device", [""])[0]
    if not _can_fork(device, frozenset(Path("/proc/self/task").iterdir())):
        raise Unsendable("autograd or a device has started threads, which no fork takes along")
    report = run(keywords, *call)
    if native.STALLED_BY_FORK in report:
        raise Unsendable("the subject waits for a thread or a lock that no fork takes along")
    return report


def _run_here(run: Callable[..., str], keywords: Keywords, call: tuple[Any, ...]) -> str:
    __tracebackhide__ = True
    with contextlib.ExitStack() as scope:
        for subject in filter(callable, call):
            scope.enter_context(State.of(subject, captures=True).attributes_kept())
        return run(keywords, *call)


def _is_on_a_device(call: tuple[Any, ...]) -> bool:
    states = [State.of(subject, captures=True).tensors for subject in filter(callable, call)]
    tensors = (x for x in tree_leaves((call, states)) if isinstance(x, torch.Tensor))
    return any(not (tensor.is_cpu or tensor.is_meta) for tensor in tensors)


_warned = threading.Event()


def _warn_once(cause: str) -> None:
    if _warned.is_set():
        return
    _warned.set()
    with warnings.catch_warnings():
        warnings.simplefilter("always")  # A filter that made it an error would stop the check.
        warnings.warn(
            f"cct checks in your own process, since {cause}. A crash will end it, and no timeout "
            "or memory limit holds. Pass in_process=True to accept that.",
            RuntimeWarning,
            stacklevel=5,
        )


def isolated(run: Callable[..., str], keywords: Keywords, *call: Any) -> str:
    """Returns `run(keywords, *call)`. `run` must be a top-level function, so that it pickles."""
    __tracebackhide__ = True
    if "in_process" in keywords or "break" in keywords:
        return _run_here(run, keywords, call)
    cause = "its tensors are on a device, which no fork takes along"
    if not _is_on_a_device(call):
        try:
            return _run_in_forks(run, keywords, call)
        except Unsendable as no_fork:
            cause = str(no_fork)
        try:
            from cct import _clean_process  # Few runs need it, or cloudpickle.

            return _clean_process.call(_run_in_forks, run, keywords, call)
        except (Unsendable, ImportError) as no_sending:
            cause += f", and the subject cannot be sent to a new process ({no_sending})"
    _warn_once(cause)
    unlimited = {name: texts for name, texts in keywords.items() if name not in _FOR_WORKERS}
    return _run_here(run, {**unlimited, "in_process": ["True"]}, call)
