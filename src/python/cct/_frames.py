"""Python's part of a finding's stack."""

import dis
import linecache
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import CodeType, FrameType, TracebackType
from typing import NamedTuple

from cct import _refusals, _torch, _triton
from cct._process import enter
from cct._torch_errors import gist

_PLUMBING = (
    f"{Path(__file__).parent}/",
    "<frozen ",
    "<transcript>",
    *_torch.PLUMBING_FILES,
    *_triton.FOLDERS,
    sys.modules["contextlib"].__file__ or "contextlib.py",
)


class Frame(NamedTuple):
    function: str
    file: str
    line: int
    source: str


Runs = list[list[Frame]]


def frame_at(code: CodeType, line: int) -> Frame:
    name = getattr(code, "co_qualname", code.co_name)
    file = code.co_filename.encode(errors="backslashreplace").decode()
    return Frame(name, file, line, linecache.getline(code.co_filename, line).strip())


def is_users_file(file: str) -> bool:
    return not file.startswith((*_PLUMBING, _torch.FOLDER))


def is_users(code: CodeType) -> bool:
    return is_users_file(code.co_filename)


def _runs(places: Iterable[tuple[FrameType, int]]) -> Runs:
    """Splits frames, innermost first, wherever Python called LibTorch and was called back."""
    runs: list[list[tuple[CodeType, int]]] = []
    for frame, line in places:
        if frame.f_code is enter.__code__:
            break
        if not runs or frame.f_code.co_filename in _torch.DISPATCH_FILES:
            runs.append([])
        if not frame.f_code.co_filename.startswith(_PLUMBING):
            runs[-1].append((frame.f_code, line or frame.f_code.co_firstlineno))
    # PyTorch's own functions and modules are shown only if they are all that there is.
    has_users = any(is_users(code) for run in runs for code, _ in run)
    return [[frame_at(*at) for at in run if is_users(at[0]) or not has_users] for run in runs]


def of_caller() -> Runs:
    caller = sys._getframe().f_back
    return [] if caller is None else _runs(traceback.walk_stack(caller))


def is_called_by_pytorch() -> bool:
    """Whether the innermost line that does more than pass a call on is one of PyTorch's."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
    nearest = next((file for file in files if not file.startswith(_PLUMBING)), "")
    return nearest.startswith(_torch.LAYER_FILES)


def _only_raises(codes: list[CodeType]) -> bool:
    """Whether PyTorch called a function that cannot return, as a formula that stands for none."""
    if len(codes) < 2 or is_users(codes[1]):
        return False
    return not any(step.opname.startswith("RETURN") for step in dis.get_instructions(codes[0]))


def describe(
    error: BaseException, trace: TracebackType | None
) -> tuple[str, Runs, bool, str | None]:
    """Its message, its frames, and the last two fields of a `PythonError`."""
    refused = _refusals.operator_refused_by(error, trace, _PLUMBING)
    while (inner := _torch.wrapped_by_dynamo(error)) is not None:
        error, trace = inner, inner.__traceback__
    places = list(traceback.walk_tb(trace))[::-1]
    if (cause := _triton.cause_of(error)) is not error:
        places = list(traceback.walk_tb(cause.__traceback__))[::-1] + places
    file = places[0][0].f_code.co_filename if places else ""
    message = gist(error).encode(errors="backslashreplace").decode()
    if type(error) is not RuntimeError:
        message = f"{message} ({type(error).__name__})".lstrip()
    is_torchs = file.startswith(_torch.FOLDER) and file not in _torch.DISPATCH_FILES
    is_declared = is_torchs or _only_raises([at[0].f_code for at in places])
    return message, _runs(places), is_declared, refused
