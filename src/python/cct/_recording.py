"""Records the calls that tests make, and checks them."""

import bisect
import collections
import json
from pathlib import Path
from typing import TypedDict

import torch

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
        self._recorder = native.Recorder(str(self._calls), self._globs, max_elements)
        self._skipped: dict[str, int] = {}

    def begin_test(self, name: str) -> None:
        self._tests.append((self._calls.stat().st_size, name))

    def stop(self) -> None:
        self._skipped = self._recorder.stop()

    def check(self, keywords: dict[str, list[str]]) -> Outcome:
        operators = [
            name
            for name in torch._C._dispatch_get_all_op_names()
            if any(native.matches_any(self._globs, form) for form in (name, name.split(".")[0]))
        ]
        reports = []
        for device, cases in self._write_cases(set(operators)).items():
            warm_up()
            where = {"device": [device]} if device else {}
            flags = {**where, **keywords, "cases": [str(cases)]}
            reports.append(enter(native.check_selection, flags, []))
        return {"operators": operators, "skipped": self._skipped, "reports": reports}

    def _write_cases(self, operators: set[str]) -> dict[str, Path]:
        """Names each call after the test that made it. Returns a file for each device."""
        files: dict[str, Path] = {}
        counts: collections.Counter[str] = collections.Counter()
        offset = 0
        with self._calls.open("rb") as calls:
            for line in calls:
                case = json.loads(line)
                test = self._tests[bisect.bisect(self._tests, offset, key=lambda t: t[0]) - 1][1]
                offset += len(line)
                if case["op"] not in operators:
                    reason = f"{case['op']}: the operator was gone once the tests had run"
                    self._skipped[reason] = self._skipped.get(reason, 0) + 1
                    continue
                stem = f"{case['op']}/{test}"
                _, at, device = case["name"].partition("@")
                case["name"] = f"{stem}/{counts[stem]}{at}{device}"
                counts[stem] += 1
                path = files.setdefault(device, self._calls.with_name(f"cases{len(files)}.jsonl"))
                with path.open("a") as cases:
                    print(json.dumps(case), file=cases)
        return files
