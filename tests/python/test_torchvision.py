"""pip's torchvision, whose kernels keep to the stable ABI and whose formulas are in Python."""

import importlib.util
import json
import os
import subprocess
from pathlib import Path

import pytest

from support import python

TORCHVISION = importlib.util.find_spec("torchvision")
pytestmark = pytest.mark.skipif(
    TORCHVISION is None, reason="only pip-2.15 and later have torchvision"
)

DIFFERENTIABLE = ["roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool", "deform_conv2d"]


def test_its_tests_calls_are_checked_and_show_one_fault(tmp_path):
    calls = Path(__file__).with_name("torchvision_calls") / "check_ops.py"
    flags = ["--cct=torchvision::*", "--cct-json=report.json", "--cct-repro=."]
    python("-m", "pytest", "-p", "no:cacheprovider", calls, *flags, cwd=tmp_path)
    results = json.loads((tmp_path / "report.json").read_text())["results"]

    def having(*verdicts):
        chosen = (result for result in results if result["verdict"] in verdicts)
        return {(result["op"].removeprefix("torchvision::"), result["check"]) for result in chosen}

    for check in ("operator", "schema", "meta", "layout"):
        assert {(op, check) for op in (*DIFFERENTIABLE, "nms")} <= having("pass")
    for check in ("backward", "gradcheck"):
        assert {(op, check) for op in DIFFERENTIABLE} <= having("pass")
    assert {result["verdict"] for result in results} == {"pass", "not_applicable", "violation"}
    # Its forward leaves out the image's last row and column, and its backward does not.
    assert having("violation") == {("ps_roi_pool", "gradcheck")}
    (script,) = tmp_path.glob("*.py")
    assert "the formula gives a change of" in python("-I", script).stderr


def test_each_operator_gets_a_sample_whose_backward_runs(tmp_path):
    ops = [f"torchvision::{op}" for op in (*DIFFERENTIABLE, "nms")]
    flags = ["--search", "0", "--checks", "operator,backward", "--json", tmp_path / "report.json"]
    python("-m", "cct", "check", "--import", "torchvision", *ops, *flags)
    results = json.loads((tmp_path / "report.json").read_text())["results"]
    passed = {(result["op"], result["check"]) for result in results if result["verdict"] == "pass"}
    assert passed == {(op, "operator") for op in ops} | {(op, "backward") for op in ops[:-1]}


def test_the_cpp_program_reports_nothing_false():
    (library,) = Path(TORCHVISION.origin).parent.glob("_C*.so")
    words = ["check", "--load", library, "torchvision::nms", "--json", "/dev/stdout"]
    run = subprocess.run([os.environ["CCT_PROGRAM"], *words], capture_output=True, check=False)
    results = json.loads(run.stdout)["results"]
    assert not any(result["findings"] for result in results)
    assert any("--import torchvision" in result.get("reason", "") for result in results)
    assert b"API boundary" not in run.stderr
