"""`python -m cct`, and what the C++ program says of operators that need it."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from support import python

FIXTURES = Path(os.environ["CCT_FIXTURES"])

UNRULY = """
import ctypes, pathlib, time, torch

def define(name, kernel):
    torch.library.define(f"unruly::{name}", "(Tensor x) -> Tensor")
    torch.library.impl(f"unruly::{name}", "CompositeImplicitAutograd", kernel)

def hang(x):
    print("hanging")
    while True:
        time.sleep(0.01)

define("a_sound", lambda x: x * 2)
define("b_crash", lambda x: ctypes.string_at(0))
define("c_hang", hang)
"""


def cct(*words):
    command = [os.environ["CCT_PROGRAM"], *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def write_unruly(folder):
    (folder / "unruly.py").write_text(UNRULY)
    x = {"tensor": {"dtype": "float32", "sizes": [2]}}
    cases = [{"op": f"unruly::{op}", "args": [x]} for op in ("a_sound", "b_crash", "c_hang")]
    (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    return ["-m", "cct", "check", "--import", "unruly.py", "--cases", "cases.jsonl"]


def test_an_import_selects_its_operators_and_the_rerun_works():
    run = python("-m", "cct", "check", "--import", "half_native", "--json", "/dev/stdout")
    results = json.loads(run.stdout)["results"]
    assert {result["op"] for result in results} == {"half::twice", "half::in_python", "half::relay"}
    twice = {(r["check"], r["verdict"]) for r in results if r["op"] == "half::twice"}
    assert {("gradcheck", "pass"), ("meta", "pass")} <= twice
    assert {verdict for _, verdict in twice} == {"pass", "not_applicable"}

    rerun = next(r["findings"][0]["rerun"] for r in results if r["findings"])
    assert rerun.startswith("python -m cct check --import half_native")
    again = python(*shlex.split(rerun)[1:])
    assert (run.returncode, again.returncode) == (1, 1)
    assert "# innermost" in again.stdout


def test_a_crash_and_a_hang_cost_one_result_each(tmp_path):
    words = [*write_unruly(tmp_path), "--checks", "operator", "--timeout", "1", "--json", "r.json"]
    assert python(*words, cwd=tmp_path).returncode == 1
    results = json.loads((tmp_path / "r.json").read_text())["results"]
    assert [result["verdict"] for result in results] == ["pass", "crash", "timeout"]


def test_ctrl_c_keeps_what_had_finished(tmp_path):
    words = [*write_unruly(tmp_path), "--checks", "operator", "--jobs", "1", "--json", "r.json"]
    with subprocess.Popen([sys.executable, *words], cwd=tmp_path, stdout=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"hanging\n"
        run.send_signal(signal.SIGINT)
        run.stdout.read()
    report = json.loads((tmp_path / "r.json").read_text())
    assert (run.returncode, report["complete"], len(report["results"])) == (130, False, 2)


def test_a_module_that_fails_to_import_names_its_line(tmp_path):
    (tmp_path / "broken.py").write_text("import torch\ntorch.nothing\n")
    run = python("-m", "cct", "check", "--import", "broken", cwd=tmp_path)
    assert run.returncode == 2
    assert f"cannot import broken: {tmp_path}/broken.py:2: AttributeError" in run.stderr


def test_the_cpp_program_leaves_a_packages_operators_to_python():
    run = cct("check", "--load", FIXTURES / "half_native/_ops.so", "--json", "/dev/stdout")
    results = json.loads(run.stdout)["results"]
    assert run.returncode == 1
    assert not any(result["findings"] for result in results)
    unchecked = [r for r in results if r["verdict"] == "unchecked" and r["op"] != "half::relay"]
    assert {"backward", "meta"} <= {r["check"] for r in unchecked if r["op"] == "half::twice"}
    assert all("python -m cct check --import half_native" in r["reason"] for r in unchecked)


def test_the_cpp_program_names_the_command_for_an_extension():
    extension = FIXTURES / "extension.so"
    refused = cct("check", "--load", extension)
    assert refused.returncode == 2
    assert f"python -m cct check --load {shlex.quote(str(extension))}" in refused.stderr
    run = python("-m", "cct", "check", "--load", extension, "half::twice", "--checks", "operator")
    assert run.returncode == 0, run.stdout
    assert "python -m cct check --import myops" in cct("check", "--import", "myops").stderr


def test_a_reproducer_runs_from_any_folder(tmp_path):
    words = ["--import", "planted", "planted::gradient/guess", "--checks", "gradcheck"]
    python("-m", "cct", "check", *words, "--repro", tmp_path)
    (script,) = tmp_path.glob("*.py")
    assert "the formula gives a change of" in python("-E", script, cwd=tmp_path).stderr


STARTS_THE_DEVICE = """
import os, types, torch
torch.ops.load_library(os.environ["CCT_TOY_DEVICE"])
torch._register_device_module("toy", types.ModuleType("toy"))
torch.ones(1, device="toy")
assert os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] == "1"
torch.library.define("eager::twice", "(Tensor x) -> Tensor")
torch.library.impl("eager::twice", "CompositeImplicitAutograd", lambda x: x * 2)
"""


def test_an_import_may_start_the_device(tmp_path):
    (tmp_path / "eager.py").write_text(STARTS_THE_DEVICE)
    words = ["check", "--import", "eager.py", "--device", "toy", "--checks", "operator,backward"]
    run = python("-m", "cct", *words, cwd=tmp_path)
    assert (run.returncode, "no workers" in run.stdout) == (0, True), run.stdout + run.stderr
