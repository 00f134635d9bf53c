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

import torch

from cct import _callable, _functions, _library, _torch
from cct._function_calls import FunctionCall, FunctionCalls
from cct._isolation import Keywords, isolated
from cct._process import enter, native, warm_up
from cct._subjects import check_callable


class Outcome(TypedDict):
    """What one process found, in a form that pytest-xdist can send."""

    operators: list[str]  # All that match, whether or not they were called.
    skipped: dict[str, int]  # By "operator: reason".
    reports: list[str]  # As JSON, with no expectation applied.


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


def _check_operators(keywords: Keywords) -> str:
    warm_up()
    return enter(native.check_selection, keywords, [], None)


def _check_function(keywords: Keywords, function: type, case: str, call: FunctionCall) -> str:
    subject = _callable.Callable(function, call.args, call.kwargs)
    subject.name, _, subject.sample = case.partition("/")
    with torch.autocast(*call.autocast) if call.autocast else contextlib.nullcontext():
        return check_callable(keywords, subject)


class Recording:
    """Of the operators that the patterns match. An empty one stands for all that the project under
    `root` has, Functions too. A Function is otherwise recorded only by its whole name."""

    def __init__(self, folder: Path, patterns: list[str], root: Path, max_elements: int) -> None:
        self._calls = folder / "calls.jsonl"
        self._patterns = patterns
        self._root = root if "" in patterns else None
        self._tests: list[tuple[int, str]] = []
        self._callers: dict[str, str] = {}  # By case.
        globs = "" if self._root else ",".join(patterns)
        self._open = native.OpenRecording(str(self._calls), globs, max_elements)
        self._skipped: dict[str, int] = {}
        self._threads = _threads_included(self._open)
        self._functions = FunctionCalls(max_elements)

    def begin_test(self, name: str) -> None:
        self._tests.append((self._calls.stat().st_size, name))
        self._functions.test = name

    def stop(self) -> None:
        self._functions.close()
        self._threads.close()
        self._skipped = self._open.stop()

    def check(self, keywords: Keywords) -> Outcome:
        operators, functions = self._chosen_operators(), self._chosen_functions()
        reports = []
        for device, cases in self._split_by_device(operators).items():
            where = {"device": [device]} if device else {}
            reports.append(isolated(_check_operators, {**where, **keywords, "cases": [str(cases)]}))
        # A corpus holds operators' calls.
        searched = {k: texts for k, texts in keywords.items() if k != "corpus"}
        unsearched = {**searched, "search": [native.NO_SEARCH]}
        for name, function in functions.items():
            for number, (signature, call) in enumerate(self._functions.kept[function].items()):
                case = f"{name}/{signature}"
                self._callers[case] = call.caller
                chosen = searched if number == 0 and "search" in keywords else unsearched
                reports.append(isolated(_check_function, chosen, function, case, call))
            for (skipped, reason), count in self._functions.skipped.items():
                if skipped is function:
                    self._skipped[f"{name}: {reason}"] = count
        return {
            "operators": [*operators, *functions],
            "skipped": self._skipped,
            "reports": [self._with_callers(report) for report in reports],
        }

    def _matches(self, op: str) -> bool:
        globs = ",".join(filter(None, self._patterns))
        return any(native.matches_any(globs, form) for form in (op, op.split(".")[0]))

    def _chosen_operators(self) -> set[str]:
        named = {op for op in _torch.operator_names() if self._matches(op)}
        if self._root is None:
            return named
        chosen = named | set(_library.operators_of_project(self._root))
        self._skipped = {k: n for k, n in self._skipped.items() if k.partition(": ")[0] in chosen}
        return chosen

    def _chosen_functions(self) -> dict[str, Any]:
        return {
            name: function
            for name, function in _functions.by_name(_library.concrete_functions()).items()
            if name in self._patterns
            or (self._root and _library.is_in_project(function.__module__, self._root))
        }

    def _split_by_device(self, operators: set[str]) -> dict[str, Path]:
        files: dict[str, Path] = {}
        offset, known = 0, set(_torch.operator_names())
        with self._calls.open("rb") as calls:
            for line in calls:
                case = json.loads(line)
                place = bisect.bisect(self._tests, offset, key=lambda test: test[0]) - 1
                self._callers[case["name"]] = self._tests[place][1] if place >= 0 else ""
                offset += len(line)
                if case["op"] in known and case["op"] not in operators:  # It is another project's.
                    continue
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
