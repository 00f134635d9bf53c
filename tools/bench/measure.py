"""Times whole processes."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float  # The peak resident memory of the largest process, workers included.


def measure_once(command: Command) -> Measurement:
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        # Status 1 reports findings. Anything else means that the work was not done.
        if process.returncode not in (0, 1):
            log.seek(0)
            sys.stderr.buffer.write(log.read()[-4000:])
            sys.exit(f"{shlex.join(map(str, command))} ended with status {process.returncode}")
    return Measurement(seconds, usage.ru_maxrss * 1024 / 1e6)


def summarize(runs: Sequence[Measurement]) -> Measurement:
    """The median time and the highest peak."""
    return Measurement(
        statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs)
    )


def measure_in_turn(commands: Sequence[Command], repeats: int) -> list[Measurement]:
    """Alternates the commands, so that a machine whose speed drifts favours none of them."""
    for command in commands:
        print(f"running {shlex.join(map(str, command))}", file=sys.stderr, flush=True)
    rounds = [[measure_once(command) for command in commands] for _ in range(repeats)]
    return [summarize(runs) for runs in zip(*rounds, strict=True)]


def measure(command: Command, repeats: int) -> Measurement:
    return measure_in_turn([command], repeats)[0]
