"""The scripts of docs/findings, and the command that runs them."""

import re

import pytest
import torch

from manual import ROOT
from support import python

FINDINGS = ROOT / "docs/findings"
SCRIPTS = sorted((FINDINGS / "scripts").glob("*.py"))
RUNNER = ROOT / "tools/findings.py"


def test_each_script_has_its_row():
    pages = [page.read_text() for page in FINDINGS.glob("*.md") if page.name != "README.md"]
    linked = {name for page in pages for name in re.findall(r"\(scripts/(\w+\.py)\)", page)}
    assert linked == {script.name for script in SCRIPTS}


def test_no_script_needs_cct():
    assert [script for script in SCRIPTS if re.search(r"\bcct\b", script.read_text())] == []


def test_only_the_last_assertion_shows_a_fault(tmp_path):
    scripts = {
        "holds   there": "assert (\n    False\n)",
        "fixed   gone": "assert True",
        "skipped foreign: needs absent_library": "import absent_library.ops\nassert False",
        "broken  control: line 1: AssertionError": "assert False\nassert False",
        "broken  inner: line 1: AssertionError": "assert exec('assert False')",
        "broken  throws: line 1: ZeroDivisionError": "assert 1 / 0",
        "broken  dies: its process ended with code 3": "import os\nassert os._exit(3)",
        "broken  idle: its last statement is not an assertion": "x = 1",
    }
    paths = [tmp_path / f"{line[8:].partition(':')[0]}.py" for line in scripts]
    for path, text in zip(paths, scripts.values(), strict=True):
        path.write_text(text)
    done = python(RUNNER, *paths)
    *lines, summary = done.stdout.splitlines()
    assert [line[: len(start)] for line, start in zip(lines, scripts, strict=True)] == [*scripts]
    assert summary.endswith("1 holds, 1 fixed, 1 skipped, 5 broken.")
    assert done.returncode == 1


def test_no_script_is_broken():
    if torch.__version__ < "2.14":
        pytest.skip("some scripts call what older releases lack")
    # torch.compile takes seconds for each.
    quick = [script for script in SCRIPTS if "torch.compile" not in script.read_text()]
    done = python(RUNNER, *quick)
    assert done.returncode == 0, done.stdout
    assert "holds " in done.stdout
