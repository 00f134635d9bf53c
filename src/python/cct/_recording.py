"""Records the calls that tests make, and checks them."""

import bisect
import contextlib
import functools
import json
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypedDict
from unittest import mock

from cct import _torch
from cct._process import enter, native, warm_up


class Outcome(TypedDict):
    """What one process found, in a form that pytest-xdist can send."""

    operators: list[str]  # All that match, whether or not they were called.
    skipped: dict[str, int]  # By "operator: reason".
    reports: list[str]  # One for each device, as JSON, with no expectation applied.


def _threads_included(recording: Any) -> contextlib.ExitStack:
    """Until the result is closed, new threads are recorded, and so are the tasks of older pools."""
    start, submit = threading.Thread.start, ThreadPoolExecutor.submit
    older = set(threading.enumerate())

    def start_included(thread: Any) -> None:
        thread.run = functools.partial(recording.include_while, thread.run)
        start(thread)

    def run_included(task: Callable[[], object]) -> object:
        return recording.include_while(task) if threading.current_thread() in older else task()

    def submit_included(pool: Any, task: Any, /, *args: Any, **kwargs: Any) -> Any:
        return submit(pool, run_included, functools.partial(task, *args, **kwargs))

    patches = contextlib.ExitStack()
    patches.enter_context(mock.patch.object(threading.Thread, "start", start_included))
    patches.enter_context(mock.patch.object(ThreadPoolExecutor, "submit", submit_included))
    return patches


class Recording:
    def __init__(self, folder: Path, patterns: list[str], max_elements: int) -> None:
        self._calls = folder / "calls.jsonl"
        self._globs = ",".join(patterns)
        self._tests: list[tuple[int, str]] = []
        self._callers: dict[str, str] = {}  # By case.
        self._open = native.OpenRecording(str(self._calls), self._globs, max_elements)
        self._skipped: dict[str, int] = {}
        self._threads = _threads_included(self._open)

    def begin_test(self, name: str) -> None:
        self._tests.append((self._calls.stat().st_size, name))

    def stop(self) -> None:
        self._threads.close()
        self._skipped = self._open.stop()

    def check(self, keywords: dict[str, list[str]]) -> Outcome:
        operators = [
            name
            for name in _torch.operator_names()
            if any(native.matches_any(self._globs, form) for form in (name, name.split(".")[0]))
        ]
        reports = []
        for device, cases in self._split_by_device(set(operators)).items():
            warm_up()
            where = {"device": [device]} if device else {}
            flags = {**where, **keywords, "cases": [str(cases)]}
            reports.append(self._with_callers(enter(native.check_selection, flags, [])))
        return {"operators": operators, "skipped": self._skipped, "reports": reports}

    def _split_by_device(self, operators: set[str]) -> dict[str, Path]:
        files: dict[str, Path] = {}
        offset = 0
        with self._calls.open("rb") as calls:
            for line in calls:
                case = json.loads(line)
                place = bisect.bisect(self._tests, offset, key=lambda test: test[0]) - 1
                self._callers[case["name"]] = self._tests[place][1] if place >= 0 else ""
                offset += len(line)
                if case["op"] not in operators:
                    reason = f"{case['op']}: the operator was gone once the tests had run"
                    self._skipped[reason] = self._skipped.get(reason, 0) + 1
                    continue
                device = case["name"].partition("@")[2]
                path = files.setdefault(device, self._calls.with_name(f"cases{len(files)}.jsonl"))
                with path.open("ab") as cases:
                    cases.write(line)
        return files

    def _with_callers(self, text: str) -> str:
        report = json.loads(text)
        for result in report["results"]:
            if test := self._callers.get(result["name"]):
                for finding in result["findings"]:
                    finding["notes"].append({"text": f"The call is from {test}.", "frames": []})
        return json.dumps(report)
