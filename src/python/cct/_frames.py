"""Python's part of a finding's stack."""

import dis
import linecache
import re
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import CodeType, FrameType, TracebackType
from typing import NamedTuple

import torch

from cct._process import enter

_TORCH = f"{Path(torch.__file__).parent}/"
_DISPATCH = (f"{_TORCH}_ops.py", f"{_TORCH}autograd/graph.py")
_PLUMBING = (
    f"{Path(__file__).parent}/",
    "<frozen ",
    "<transcript>",
    *(_TORCH + part for part in ("_", "autograd/", "fx/", "library.py", "overrides.py", "utils/")),
    *(_TORCH + "nn/" + part for part in ("modules/module.py", "utils/stateless.py")),
    sys.modules["contextlib"].__file__ or "contextlib.py",
)


# The operator comes first, since the fuzzer tells causes apart by how their messages begin.
_GISTS = {
    r"fake tensors: call_\w+ ([^(]+)\(.*?: got (.*?)(\\n|\n|$)": r"\1 fails on fake tensors: \2",
    r"^(.*?)\s*Error in op: (\S+)": r"\2 is not laid out as its fake kernel says: \1",
    r"^C\+\+ compile error.*?\berror: ([^\n]*)": r"the generated C++ does not compile: \1",
    r"^(.*?)\n\s*(from user code:|While executing %|target: |Set TORCHDYNAMO)": r"\1",
}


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


def is_python(file: str) -> bool:
    return file.endswith(".py") or file.startswith("<")


def is_users_file(file: str) -> bool:
    return not file.startswith((*_PLUMBING, _TORCH))


def is_users(code: CodeType) -> bool:
    return is_users_file(code.co_filename)


def _runs(places: Iterable[tuple[FrameType, int]]) -> Runs:
    """Splits frames, innermost first, wherever Python called LibTorch and was called back."""
    runs: list[list[tuple[CodeType, int]]] = []
    for frame, line in places:
        if frame.f_code is enter.__code__:
            break
        if not runs or frame.f_code.co_filename in _DISPATCH:
            runs.append([])
        if not frame.f_code.co_filename.startswith(_PLUMBING):
            runs[-1].append((frame.f_code, line or frame.f_code.co_firstlineno))
    # PyTorch's own functions and modules are shown only if they are all that there is.
    has_users = any(is_users(code) for run in runs for code, _ in run)
    return [[frame_at(*at) for at in run if is_users(at[0]) or not has_users] for run in runs]


def of_caller() -> Runs:
    caller = sys._getframe().f_back
    return [] if caller is None else _runs(traceback.walk_stack(caller))


def _only_raises(codes: list[CodeType]) -> bool:
    """Whether PyTorch called a function that cannot return, as a formula that stands for none."""
    if len(codes) < 2 or is_users(codes[1]):
        return False
    return not any(step.opname.startswith("RETURN") for step in dis.get_instructions(codes[0]))


def _gist(error: BaseException) -> str:
    """Without the pages of code and advice that torch.compile adds."""
    for pattern, gist in _GISTS.items():
        if found := re.search(pattern, str(error), re.DOTALL):
            return found.expand(gist)
    return str(error)


def describe(error: BaseException, trace: TracebackType | None) -> tuple[str, Runs, bool]:
    """Its message, its frames, and `PythonError::is_declared`."""
    while isinstance(inner := getattr(error, "inner_exception", None), BaseException):
        error, trace = inner, inner.__traceback__  # Dynamo wraps a backend's.
    places = list(traceback.walk_tb(trace))[::-1]
    file = places[0][0].f_code.co_filename if places else ""
    message = _gist(error).encode(errors="backslashreplace").decode()
    if type(error) is not RuntimeError:
        message = f"{message} ({type(error).__name__})".lstrip()
    is_torchs = file.startswith(_TORCH) and file not in _DISPATCH
    return message, _runs(places), is_torchs or _only_raises([at[0].f_code for at in places])
