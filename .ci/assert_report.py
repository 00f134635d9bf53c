"""Assertions on cct's JSON output: assert_report.py flags|locates|covers REPORT ARGUMENT..."""

import csv
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

# These are noticed after the faulty statement has run, so no stack can point at it.
RULES_WITHOUT_A_CALL = {"metadata", "value_mismatch"}


def flags(report: Any, op: str) -> bool:
    """The operator has a violation."""
    found = any(row["op"] == op and row["verdict"] == "violation" for row in report["results"])
    print(f"{op} is {'flagged' if found else 'not flagged'}")
    return found


def locates(report: Any, table: str, source: str) -> bool:
    """Each fault that is raised at a call has a line marked `// fault` as its first frame."""
    lines = enumerate(Path(source).read_text().splitlines(), start=1)
    marked = {(Path(source).name, number) for number, line in lines if "// fault" in line}
    rows = csv.DictReader(Path(table).read_text().splitlines(), delimiter="\t")
    faults = [r for r in rows if r["verdict"] == "violation"]
    faults = [fault for fault in faults if fault["rule"] not in RULES_WITHOUT_A_CALL]
    located = 0
    for fault in faults:
        first_frames = {
            (Path(frame.get("file", "")).name, frame.get("line"))
            for result in report["results"]
            if (result["op"], result["check"]) == (fault["op"], fault["check"])
            for finding in result["findings"]
            if finding["rule"] == fault["rule"]
            for frame in finding.get("frames", [])[:1]
        }
        if first_frames & marked:
            located += 1
        else:
            print(f"{fault['op']}: the first frames are {first_frames or 'missing'}")
    print(f"{located} of {len(faults)} faults have their own line as the first frame")
    return 0 < located == len(faults)


def covers(report: Any, at_least: str) -> bool:
    covered, missing = len(report["covered"]), len(report["missing"])
    print(f"{covered} of {covered + missing} backward formulas run; {at_least} must")
    return covered >= int(at_least)


if __name__ == "__main__":
    assertions: dict[str, Callable[..., bool]] = {f.__name__: f for f in (flags, locates, covers)}
    name, path, *arguments = sys.argv[1:]
    sys.exit(0 if assertions[name](json.loads(Path(path).read_text()), *arguments) else 1)
