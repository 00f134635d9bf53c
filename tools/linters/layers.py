"""Checks that no folder of src/ includes one that stands on it."""

import re
from pathlib import Path

# From the ground up, as docs/contributing/architecture.md lists them.
LAYERS = [
    "base",
    "subject",
    "intercept",
    "wrapper",
    "exec",
    "compare",
    "sample",
    "search",
    "checks",
    "run",
    "report",
    "pipeline",
    "fuzz",
    "gtest",
    "python",
]
INCLUDE = re.compile(r'#include "(\w+)/')


def upward_includes(path: Path) -> list[str]:
    """A complaint for each line of the file that includes what its folder may not."""
    if path.parts[0] == "src" and len(path.parts) > 2:
        if path.parts[1] not in LAYERS:
            return [f"{path}: its folder is none of the layers in {Path(__file__).name}"]
        forbidden = LAYERS[LAYERS.index(path.parts[1]) + 1 :]
    elif path.parts[0] in ("include", "opinfo"):
        forbidden = LAYERS
    else:
        return []
    return [
        f"{path}:{number}: may not include src/{match[1]}/"
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
        if (match := INCLUDE.match(line)) and match[1] in forbidden
    ]
