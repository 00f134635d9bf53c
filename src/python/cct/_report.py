"""A run's results, with the keys of the JSON report as attributes."""

import functools
import json
from typing import TYPE_CHECKING, Any


@functools.cache
def _blank(record: str) -> dict[str, Any]:
    from cct._process import native

    return dict(json.loads(native.BLANKS[record]))


class _Record:
    """Its fields are those of the C++ record of the same name, in include/cct/result.h."""

    def __init__(self, **fields: Any) -> None:
        for key, value in {**_blank(type(self).__name__), **fields}.items():
            kind = _RECORDS.get(key)
            is_list = isinstance(value, list)
            vars(self)[key] = [kind(**x) if kind else x for x in value] if is_list else value

    def __setattr__(self, key: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        fields = ", ".join(f"{key}={value!r}" for key, value in vars(self).items())
        return f"{type(self).__name__}({fields})"

    if TYPE_CHECKING:

        def __getattr__(self, key: str) -> Any: ...


class Frame(_Record):
    """One frame of a stack."""


class Note(_Record):
    """A further fact about a finding."""


class Finding(_Record):
    """One cause of failure. Its frames are innermost first, from the offending call."""


class Result(_Record):
    """What one check made of one sample."""

    @property
    def ok(self) -> bool:
        from cct._process import native

        return not native.is_failure(self.verdict)


_RECORDS: dict[str, type[_Record]] = {"findings": Finding, "notes": Note, "frames": Frame}


class Report:
    """`str` gives what the command line prints."""

    def __init__(self, text: str) -> None:
        self.json = text
        """As `--json` writes it."""
        fields = json.loads(text)
        self.results = [Result(**result) for result in fields["results"]]
        self.ok: bool = fields["complete"] and all(result.ok for result in self.results)

    @property
    def headline(self) -> str:
        """The rules that are broken, or else the verdicts that fail, on one line."""
        failures = [result for result in self.results if not result.ok]
        findings = [each for result in failures for each in result.findings if not each.expected]
        findings.sort(key=lambda finding: finding.severity != "wrong")
        words = [f"{finding.rule} [{finding.severity}]" for finding in findings]
        words += [result.verdict for result in failures if not result.findings]
        return ", ".join(dict.fromkeys(words))

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        from cct._process import native

        return native.format(self.json).rstrip()

    def __repr__(self) -> str:
        return f"<cct.Report: {len(self.results)} results, {'ok' if self.ok else 'failed'}>"


class CheckError(AssertionError):
    __module__ = "cct"  # What a traceback calls it.

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


def first_few(names: list[str], most: int = 3) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
