"""Records the calls that tests make, and checks them."""

import bisect
import functools
import json
import threading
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


class Recording:
    def __init__(self, folder: Path, patterns: list[str], max_elements: int) -> None:
        self._calls = folder / "calls.jsonl"
        self._globs = ",".join(patterns)
        self._tests: list[tuple[int, str]] = []
        self._callers: dict[str, str] = {}  # By case.
        self._open = native.OpenRecording(str(self._calls), self._globs, max_elements)
        self._skipped: dict[str, int] = {}
        start = threading.Thread.start

        def start_included(thread: Any) -> None:
            thread.run = functools.partial(self._open.include_while, thread.run)
            start(thread)

        self._threads = mock.patch.object(threading.Thread, "start", start_included)
        self._threads.start()

    def begin_test(self, name: str) -> None:
        self._tests.append((self._calls.stat().st_size, name))

    def stop(self) -> None:
        self._threads.stop()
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
