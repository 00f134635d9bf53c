"""Checks what the tests called once they have run, and reports each operator as a test.

Under pytest-xdist each worker checks its own calls, since only it has imported the operators. The
controller then joins what they found, and applies the expectations.
"""

import collections
import json
import shlex
import tempfile
from collections.abc import Generator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

import pytest

from cct._check import as_keywords
from cct._function_calls import CALL_THREW
from cct._process import native
from cct._recording import Outcome, Recording
from cct._report import Report
from cct._subjects import for_a_part

# The tests give the cases, and pytest has its own ways to split a run and to say more.
_NOT_FOR_PYTEST = ("cases", "dtypes", "ignore-entries", "shard", "verbose")
_NOTHING_TO_CHECK = 2


class Verdict(NamedTuple):
    outcome: Literal["passed", "failed", "skipped"]
    headline: str = ""
    details: str = ""


class _Failure:
    """Plain text would be printed twice: in full, and again in the short summary."""

    def __init__(self, verdict: Verdict) -> None:
        self.reprcrash = SimpleNamespace(message=verdict.headline)
        self._text = verdict.details or verdict.headline

    def __str__(self) -> str:
        return self._text


def _flags() -> list[tuple[str, str, str]]:
    return [flag for flag in native.flags() if flag[0] not in _NOT_FOR_PYTEST]


def add_options(group: Any) -> None:
    for name, value_name, text in _flags():
        form = (
            {"action": "append", "metavar": value_name} if value_name else {"action": "store_true"}
        )
        group.addoption(f"--cct-{name}", help=text.replace("%", "%%"), **form)


def _runs_every_test(session: pytest.Session) -> bool:
    """Otherwise an expected failure may be one of a call that was not made."""
    option = session.config.option
    is_narrowed = any(
        getattr(option, name, None) for name in ("keyword", "markexpr", "deselect", "lf")
    )
    is_folders = all(Path(arg).is_dir() for arg in session.config.args)
    return is_folders and not is_narrowed and not session.testsfailed


class CheckRun:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._patterns: list[str] = config.getoption("cct")
        names = [name.replace("-", "_") for name, _, _ in _flags()]
        self._keywords = as_keywords({n: config.getoption(f"cct_{n}", None) for n in names})
        outputs = {name.replace("-", "_") for name in native.output_flags()}
        self._without_outputs = {k: v for k, v in self._keywords.items() if k not in outputs}
        self._outcomes: list[Outcome] = []
        self._recording: Recording | None = None
        self._summary: list[str] = []
        self._has_nothing = False
        self._lost: dict[str, str] = {}  # Why each worker that ended early did.
        try:  # A mistake in the options should not wait for the tests.
            native.conclude(self._without_outputs, [], False)
        except ValueError as error:
            raise pytest.UsageError(f"--cct: {error}") from None

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if self._recording is not None:
            self._recording.begin_test(nodeid)

    @pytest.hookimpl(optionalhook=True)  # type: ignore[untyped-decorator]
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if "cct" in getattr(node, "workeroutput", ()):
            self._outcomes.append(node.workeroutput["cct"])
        elif not self._config.option.collectonly:
            self._lost[node.gateway.id] = str(error or "it sent nothing")

    @pytest.hookimpl(wrapper=True)  # type: ignore[untyped-decorator]
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if self._config.option.collectonly:
            return (yield)
        if self._config.pluginmanager.has_plugin("dsession"):
            done = yield
        else:
            done = yield from self._record_and_check()
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["cct"] = self._outcomes[0]
        else:
            self._report(session)
        return done

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._has_nothing and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = _NOTHING_TO_CHECK

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.section("cct")
            terminalreporter.line("\n".join(self._summary))

    def _record_and_check(self) -> Generator[None, object, object]:
        with tempfile.TemporaryDirectory(prefix="cct-") as folder:
            limit = self._config.getoption("cct_max_elements")
            self._recording = recording = Recording(
                Path(folder), self._patterns, self._config.rootpath, limit
            )
            try:
                done = yield
            finally:
                recording.stop()
                self._recording = None
            self._outcomes.append(recording.check(for_a_part(self._keywords)))
        return done

    def _report(self, session: pytest.Session) -> None:
        parts = [report for outcome in self._outcomes for report in outcome["reports"]]
        try:
            whole = json.loads(native.conclude(self._keywords, parts, _runs_every_test(session)))
        except ValueError as error:
            raise pytest.UsageError(f"--cct: {error}") from None
        skipped: collections.Counter[str] = collections.Counter()
        for outcome in self._outcomes:
            skipped.update(outcome["skipped"])
        operators = {op for outcome in self._outcomes for op in outcome["operators"]}

        verdicts: dict[str, Verdict] = {}
        for op in sorted(operators | {key.partition(": ")[0] for key in skipped}):
            results = [result for result in whole["results"] if result["op"] == op]
            reasons = [key.partition(": ")[2] for key in skipped if key.startswith(f"{op}: ")]
            verdicts[op] = _verdict(op, Report(json.dumps({**whole, "results": results})), reasons)
        called = [op for op, verdict in verdicts.items() if verdict.outcome != "skipped"]
        for pattern in filter(None, self._patterns):
            names = (name for op in called for name in (op, op.split(".")[0]))
            if not any(native.matches_any(pattern, name) for name in names):
                verdicts[pattern] = Verdict(
                    "failed", f"No test calls an operator like {pattern!r}."
                )
        if "" in self._patterns and not called:
            self._has_nothing = True
            self._summary.append(
                "There is nothing to check: no test calls an operator or an autograd Function that "
                f"is defined under {self._config.rootpath}."
            )

        for worker, why in self._lost.items():
            verdicts[worker] = Verdict(
                "failed", f"The calls of worker {worker} are unchecked: {why}."
            )
        session.testscollected += len(verdicts)
        for op in sorted(verdicts, key=lambda op: "[wrong]" not in verdicts[op].headline):
            self._log(f"cct::{op}", verdicts[op])
        if whole["results"]:
            *lines, counts = str(Report(json.dumps(whole))).splitlines()
            self._summary += [*(line for line in lines if line.startswith("NOTE ")), counts]
        scaled = {(r["op"], r["name"]) for r in whole["results"] if "+scaled" in r["name"]}
        for op, n in sorted(collections.Counter(op for op, _ in scaled).items()):
            self._summary.append(f"Calls scaled down to --cct-max-elements ({n}): {op}")
        self._summary += [f"Calls left out ({n}): {why}" for why, n in sorted(skipped.items())]

    def _log(self, nodeid: str, verdict: Verdict) -> None:
        outcome, text, _ = verdict
        hook = self._config.hook
        location = ("cct", None, nodeid.removeprefix("cct::"))
        told = {"passed": None, "failed": _Failure(verdict), "skipped": ("cct", 0, text)}[outcome]
        hook.pytest_runtest_logstart(nodeid=nodeid, location=location)
        for when in ("setup", "call", "teardown"):
            said = (outcome, told) if when == "call" else ("passed", None)
            hook.pytest_runtest_logreport(
                report=pytest.TestReport(nodeid, location, {}, *said, when)
            )
        hook.pytest_runtest_logfinish(nodeid=nodeid, location=location)


def _verdict(op: str, report: Report, reasons_for_skips: list[str]) -> Verdict:
    if not report.ok:
        return Verdict(
            "failed", report.headline, f"{report}\nRerun: pytest --cct {shlex.quote(op)}"
        )
    if report.results:
        return Verdict("passed")
    if reasons := [reason for reason in reasons_for_skips if reason != CALL_THREW]:
        return Verdict(
            "failed", f"{op} is unchecked, since no call was recorded: {'; '.join(reasons)}."
        )
    return Verdict(
        "skipped", f"no test calls {op}" + (" but to see it throw" if reasons_for_skips else "")
    )
