"""Finds the PyTorch that a wheel is for. As a script, it prints the Python that has it."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

_ASK = (
    "import importlib.metadata as m, sys; print(m.version('torch'), sys.implementation.cache_tag)"
)

_COMMANDS = """Name the Python that has your PyTorch, as in one of these:
    CCT_PYTHON="$(command -v python)" pip install .
    CCT_PYTHON="$(uv python find)" uv pip install ."""


class UsersTorch(NamedTuple):
    python: str
    release: str  # "2.16"
    tag: str  # Of its Python, as "cpython-313".


def _torch_of(python: str) -> UsersTorch | None:
    # -E looks past the folders in which pip isolates a build, unless those are a whole environment.
    answer = subprocess.run([python, "-E", "-c", _ASK], capture_output=True, text=True, check=False)
    if answer.returncode != 0 or len(answer.stdout.split()) < 2:
        return None
    version, tag = answer.stdout.split()[-2:]
    return UsersTorch(python, ".".join(version.split(".")[:2]), tag)


def find() -> UsersTorch:
    """That of the Python which runs the build, or else CCT_PYTHON's. Exits if neither has one."""
    if found := _torch_of(sys.executable):
        return found
    named = os.environ.get("CCT_PYTHON", "")
    if not named:
        sys.exit(
            "cct is compiled for the PyTorch that you have, and this build sees none. If you have "
            f"none, install it first. Otherwise the installer hides it from the build. {_COMMANDS}"
        )
    if not Path(named).is_absolute() or not Path(named).is_file() or not os.access(named, os.X_OK):
        sys.exit(f"CCT_PYTHON is {named}, which is not the absolute path of a program. {_COMMANDS}")
    found = _torch_of(named)
    if found is None:
        sys.exit(f"CCT_PYTHON is {named}, which is no Python or has no PyTorch.")
    if found.tag != sys.implementation.cache_tag:
        sys.exit(
            f"CCT_PYTHON is {named}, which is {found.tag}, but the wheel is being built for "
            f"{sys.implementation.cache_tag}. Name the Python that you install into."
        )
    return found


if __name__ == "__main__":
    print(find().python)
