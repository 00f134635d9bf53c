"""A run's results, with the keys of the JSON report as attributes."""

import json
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Frame:
    function: str
    file: str = ""
    line: int = 0
    source: str = ""


@dataclass(frozen=True)
class Note:
    text: str
    frames: list[Frame]


@dataclass(frozen=True)
class Finding:
    rule: str
    message: str
    at: str
    phase: str
    node: str
    wrapped: list[str]
    plain: list[str]
    only_under_mode: bool
    failing: int
    examples: list[str]
    frames: list[Frame]
    """Innermost first, from the offending call."""
    notes: list[Note]
    fix: str = ""
    rerun: str = ""
    expected: str = ""


@dataclass(frozen=True)
class Result:
    """What one check made of one sample."""

    name: str
    op: str
    check: str
    verdict: str
    permutations: int
    exhaustive: bool
    findings: list[Finding]
    reason: str = ""
    entry: str = ""
    sample: str = ""
    dtype: str = ""
    variant: str = ""
    left_out: int = 0
    seconds: float = 0
    slots: list[str] = field(default_factory=list)
    operators: list[str] = field(default_factory=list)
    stale: list[dict[str, Any]] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        from cct._process import native

        return not native.is_failure(self.verdict)


_RECORDS: dict[str, type] = {"results": Result, "findings": Finding, "notes": Note, "frames": Frame}


def _typed(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        key: [_RECORDS[key](**_typed(item)) for item in value] if key in _RECORDS else value
        for key, value in fields.items()
    }


class Report:
    """`str` gives what the command line prints."""

    def __init__(self, text: str) -> None:
        self.json = text
        """As `--json` writes it."""
        fields = _typed(json.loads(text))
        self.results: list[Result] = fields["results"]
        self.ok: bool = fields["complete"] and all(result.ok for result in self.results)

    def __str__(self) -> str:
        from cct._process import native

        return native.format(self.json).rstrip()

    def __repr__(self) -> str:
        return f"<cct.Report: {len(self.results)} results, {'ok' if self.ok else 'failed'}>"


class CheckError(AssertionError):
    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report
