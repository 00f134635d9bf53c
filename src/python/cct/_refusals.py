"""Tells a tensor subclass's refusal of a call from an accident."""

import dis
import traceback
from types import TracebackType

from cct import _torch


class Lacks(Exception):
    """The class has no such method."""


def _is_raised_on_purpose(
    error: BaseException, trace: TracebackType, plumbing: tuple[str, ...]
) -> bool:
    while trace.tb_next is not None:
        trace = trace.tb_next
    code = trace.tb_frame.f_code
    if isinstance(error, KeyError) and any(map(_torch.is_overload, error.args)):
        return True  # From a table of handlers.
    # A bare assert is about the class's own state, and one with words about its arguments.
    return (
        dis.opname[code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"
        and not code.co_filename.startswith((*plumbing, *_torch.LAYER_FILES))
        and (bool(error.args) or isinstance(error, NotImplementedError))
    )


def operator_refused_by(
    error: BaseException, trace: TracebackType | None, plumbing: tuple[str, ...]
) -> str | None:
    """None if it is no refusal, and empty if nothing shows of which operator."""
    if isinstance(error, Lacks):
        return str(error)
    if (op := _torch.operator_that_no_class_took(error)) is not None:
        return op
    cause = error.__cause__
    if cause is not None and not isinstance(error, NotImplementedError):
        return operator_refused_by(cause, cause.__traceback__, plumbing)
    if trace is None or not _is_raised_on_purpose(error, trace, plumbing):
        return None
    frames = [
        f for f, _ in traceback.walk_tb(trace) if not f.f_code.co_filename.startswith(plumbing)
    ]
    handled = (
        frame.f_locals.get(name)
        for frame in reversed(frames)
        for name in frame.f_code.co_varnames[: frame.f_code.co_argcount]
    )
    return next((str(op) for op in handled if _torch.is_overload(op)), "")
