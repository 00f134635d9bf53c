"""Shortens torch.compile's errors. What cct concludes from an error is in base/torch_errors.h."""

import re

# The operator comes first, since the fuzzer tells causes apart by how their messages begin.
_GISTS = {
    r"fake tensors: call_\w+ ([^(]+)\(.*?: got (.*?)(\\n|\n|$)": r"\1 fails on fake tensors: \2",
    r"^(.*?)\s*Error in op: (\S+)": r"\2 is not laid out as its fake kernel says: \1",
    r"^C\+\+ compile error.*?\berror: ([^\n]*)": r"the generated C++ does not compile: \1",
    r"^(.*?)\n\s*(from user code:|While executing %|target: |Set TORCHDYNAMO)": r"\1",
}


def gist(error: BaseException) -> str:
    """Without the pages of code and advice that torch.compile adds."""
    for pattern, gist in _GISTS.items():
        if found := re.search(pattern, str(error), re.DOTALL):
            return found.expand(gist)
    return str(error)


def without_hints(error: BaseException) -> str:
    return " ".join(str(error).partition("Hint:")[0].split()[:40])
