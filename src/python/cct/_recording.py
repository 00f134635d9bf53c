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
    report: str | None  # As JSON, with no expectation applied.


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
        cases = self._calls.with_name("cases.jsonl")
        report = None
        if self._write_cases(cases, set(operators)):
            warm_up()
            report = enter(native.check_selection, {**keywords, "cases": [str(cases)]}, [])
        return {"operators": operators, "skipped": self._skipped, "report": report}

    def _write_cases(self, path: Path, operators: set[str]) -> int:
        """Names each call after the test that made it. Returns how many there are."""
        counts: collections.Counter[str] = collections.Counter()
        offset = 0
        with self._calls.open("rb") as calls, path.open("w") as cases:
            for line in calls:
                case = json.loads(line)
                test = self._tests[bisect.bisect(self._tests, offset, key=lambda t: t[0]) - 1][1]
                offset += len(line)
                if case["op"] not in operators:
                    reason = f"{case['op']}: the operator was gone once the tests had run"
                    self._skipped[reason] = self._skipped.get(reason, 0) + 1
                    continue
                stem = f"{case['op']}/{test}"
                print(json.dumps({**case, "name": f"{stem}/{counts[stem]}"}), file=cases)
                counts[stem] += 1
        return counts.total()
