"""The headers of the project that a source may include."""

import re
from collections.abc import Iterable
from pathlib import Path

INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
INCLUDE_FOLDERS = ("src", "include", "tests", "opinfo", "tools", "tools/cli")


def with_headers(root: Path, sources: Iterable[Path]) -> set[Path]:
    """The sources and those headers, by their absolute paths."""
    found: set[Path] = set()
    pending = [root / source for source in sources]
    while pending:
        file = pending.pop()
        if file in found:
            continue
        found.add(file)
        folders = [file.parent, *(root / folder for folder in INCLUDE_FOLDERS)]
        for name in INCLUDE.findall(file.read_bytes()):
            candidates = (folder / name.decode() for folder in folders)
            pending += [path.resolve() for path in candidates if path.is_file()]
    return found
