"""Runs the scripts of docs/findings, and says which faults the installed releases still have.

A script ends in an assertion that fails while its fault is there. Only that failure counts: a
script that stops anywhere else shows nothing, and is called broken.
"""

import argparse
import ast
import collections
import enum
import importlib.util
import multiprocessing
import os
import runpy
import sys
import traceback
from multiprocessing.connection import Connection
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[1] / "docs/findings/scripts"
TIMEOUT_SECONDS = 600


class Status(enum.Enum):
    HOLDS = "holds"
    FIXED = "fixed"
    SKIPPED = "skipped"
    BROKEN = "broken"


def missing_packages(module: ast.Module) -> list[str]:
    names: set[str] = set()
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            names.add(node.module)
    packages = {name.partition(".")[0] for name in names}
    return sorted(package for package in packages if not importlib.util.find_spec(package))


def execute(script: Path, last_line: int, parent: Connection) -> None:
    with Path(os.devnull).open("w") as silence:
        os.dup2(silence.fileno(), sys.stdout.fileno())
        os.dup2(silence.fileno(), sys.stderr.fileno())
    try:
        runpy.run_path(str(script), run_name="__main__")
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        raised_at = frames[-1]
        at_the_end = raised_at.filename == str(script) and (raised_at.lineno or 0) >= last_line
        if isinstance(error, AssertionError) and at_the_end:
            parent.send((Status.HOLDS, ""))
        else:
            lines = [frame.lineno for frame in frames if frame.filename == str(script)]
            message = str(error).partition("\n")[0]
            parent.send((Status.BROKEN, f"line {lines[0]}: {type(error).__name__}: {message}"))
    else:
        parent.send((Status.FIXED, ""))


def run(script: Path) -> tuple[Status, str]:
    module = ast.parse(script.read_text(encoding="utf-8"), str(script))
    if not module.body or not isinstance(module.body[-1], ast.Assert):
        return Status.BROKEN, "its last statement is not an assertion"
    if missing := missing_packages(module):
        return Status.SKIPPED, f"needs {', '.join(missing)}"

    # Each script has a process to itself, since some write outside their tensors.
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=execute, args=(script, module.body[-1].lineno, sender))
    child.start()
    sender.close()
    try:
        if not receiver.poll(TIMEOUT_SECONDS):
            return Status.BROKEN, f"no result after {TIMEOUT_SECONDS} s"
        result: tuple[Status, str] = receiver.recv()
    except EOFError:
        child.join()
        return Status.BROKEN, f"its process ended with code {child.exitcode}"
    finally:
        child.kill()
        child.join()
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", nargs="*", type=Path, help="the scripts to run (default: all)")
    scripts = parser.parse_args().scripts or sorted(SCRIPTS.glob("*.py"))
    for script in scripts:
        if not script.is_file():
            parser.error(f"{script} is not a file")

    import torch  # Here and not in each child, which would take seconds for every script.

    counts: collections.Counter[Status] = collections.Counter()
    for script in scripts:
        status, reason = run(script.resolve())
        counts[status] += 1
        print(f"{status.value:8}{script.stem}{f': {reason}' if reason else ''}", flush=True)
    totals = ", ".join(f"{counts[status]} {status.value}" for status in Status)
    print(f"PyTorch {torch.__version__}: {totals}.")
    return 1 if counts[Status.BROKEN] else 0


if __name__ == "__main__":
    sys.exit(main())
