"""Checks that compiling sources as one unit changes the meaning of no call.

The compiler refuses two private types or constants of one name. But two functions of one name
become overloads, and a call may silently go to the other one.
"""

import functools
import itertools
import re
from pathlib import Path
from typing import NamedTuple

from includes import with_headers

COMMENT_OR_STRING = re.compile(r'//[^\n]*|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"', re.DOTALL)
PRIVATE_PART = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.DOTALL | re.MULTILINE)
NAMESPACE = re.compile(r"^namespace ([\w:]+) \{$", re.MULTILINE)
# As clang-format lays a function out, if it is no member.
FUNCTION = re.compile(r"^[a-z_A-Z\[][^=(\n]*?[ *&]([a-z_][a-z_0-9]*)\(", re.MULTILINE)
CALL = re.compile(r"(?<![\w.>:])([a-z_][a-z_0-9]*)\(")


class Names(NamedTuple):
    namespace: str
    private: set[str]
    declared: set[str]
    called: set[str]


@functools.cache
def _names_in(file: Path) -> Names:
    text = file.read_text(encoding="utf-8")
    code = COMMENT_OR_STRING.sub("", text)
    private_code = COMMENT_OR_STRING.sub("", "".join(PRIVATE_PART.findall(text)))
    return Names(
        namespace=next(iter(NAMESPACE.findall(code)), ""),
        private=set(FUNCTION.findall(private_code)),
        declared=set(FUNCTION.findall(code)),
        called=set(CALL.findall(code)),
    )


def accidental_overloads(root: Path, unit: list[Path]) -> list[str]:
    """A complaint for each private function whose name the rest of the unit has too."""
    seen_by = {source: with_headers(root, [source]) for source in unit}
    complaints = set()
    for source, other in itertools.permutations(unit, 2):
        own, others = _names_in(root / source), _names_in(root / other)
        for file in seen_by[other]:
            theirs = _names_in(file)
            # The other source's calls may come to this one's function, and this one's to theirs.
            captures = others.namespace.startswith(own.namespace)
            is_captured = file not in seen_by[source] and own.namespace == theirs.namespace
            for name in own.private & theirs.declared:
                if is_captured or (captures and name in others.called):
                    complaints.add(
                        f"{source}: rename its private {name}, which would be confused with that "
                        f"of {file.relative_to(root)} where they are compiled together"
                    )
    return sorted(complaints)
