"""`pytest --cct` on tests that know nothing of cct."""

import json
import re
from xml.etree import ElementTree

import pytest

from support import python

TESTS = """
import pytest, torch, planted

@pytest.mark.parametrize("name", ["planted", "mended"])
def test_square(name):
    x = torch.randn(3, 4, requires_grad=True)
    getattr(torch.ops, name).in_place(x).sum().backward()

def test_large():
    torch.ops.mended.strides(torch.ones(2000))

def test_transforms():
    x = torch.ones(2, 3)
    assert torch.vmap(torch.ops.mended.batching)(x).sum() == 6
    assert torch.compile(torch.ops.mended.batching.default, backend="aot_eager")(x).sum() == 6
    assert torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)).shape == x.shape
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "test_ops.py").write_text(TESTS)

    def outcomes(*words):
        done = python("-m", "pytest", "--junitxml=tests.xml", *words, cwd=tmp_path)
        assert done.returncode in (0, 1), done.stdout + done.stderr
        cases = list(ElementTree.parse(tmp_path / "tests.xml").iter("testcase"))
        named = {f"{case.get('classname')}.{case.get('name')}": case for case in cases}
        assert len(named) == len(cases)
        found = {name: case[0].tag if len(case) else "passed" for name, case in named.items()}
        assert done.returncode == ("failure" in found.values())
        return found, done.stdout

    return outcomes


@pytest.mark.parametrize("workers", ["0", "2"])
def test_each_operator_is_one_test(run, workers):
    found, output = run("--cct", "planted::in_place", "--cct", "mended::*", "-n", workers)
    assert found["cct.planted.in_place"] == "failure"
    assert found["cct.mended.in_place"] == found["cct.mended.batching"] == "passed"
    assert found["cct.mended.item"] == "skipped"
    assert {outcome for name, outcome in found.items() if "test_ops" in name} == {"passed"}
    assert "test_ops.py::test_square[planted]" in output
    assert "return (x * 2).mul_(grad)" in output


@pytest.mark.parametrize("workers", ["0", "2"])
def test_expectations_excuse_a_failure_until_it_is_mended(run, tmp_path, workers):
    known = tmp_path / "known.jsonl"
    words = [
        "--cct=*::in_place",
        "--cct-checks=backward",
        f"-n={workers}",
        "--deselect=test_ops.py::test_transforms",
    ]
    run(*words, f"--cct-write-expect={known}")
    assert run(*words, f"--cct-expect={known}")[0]["cct.planted.in_place"] == "passed"

    (tmp_path / "test_ops.py").write_text(TESTS.split("def test_transforms")[0])
    known.write_text(known.read_text().replace("planted", "mended"))
    found, output = run(*words[:3], f"--cct-expect={known}", "--cct-json=report.json")
    assert found["cct.mended.in_place"] == "failure"
    assert "Remove or narrow it" in output
    assert json.loads((tmp_path / "report.json").read_text())["results"]


def test_a_case_keeps_its_name_whichever_test_makes_the_call(run, tmp_path):
    def names():
        run("--cct=mended::in_place", "--cct-checks=operator", "--cct-json=r.json", "-k=square")
        return [
            result["name"] for result in json.loads((tmp_path / "r.json").read_text())["results"]
        ]

    (alone,) = names()
    earlier = "def test_square_row(): torch.ops.mended.in_place(torch.ones(3))\n\n@pytest"
    (tmp_path / "test_ops.py").write_text(
        TESTS.replace("@pytest", earlier).replace("square(", "squares(")
    )
    assert alone in names()


def test_what_was_not_checked_fails(run):
    words = ["--cct=mended::strides", "--cct=typo::*", "--cct-max-elements=2", "-k=test_large"]
    found, output = run(*words)
    assert found["cct.mended.strides"] == found["cct.typo.*"] == "failure"
    assert "Calls left out (1): mended::strides: more than max_elements" in output


UNSEEN = """
import concurrent.futures, os, threading, torch

def define(name, kernel, backward):
    op = torch.library.custom_op(name, kernel, mutates_args=(), schema="(Tensor x) -> Tensor")
    op.register_fake(torch.empty_like)
    op.register_autograd(backward)
    return op

threaded, pooled, compiled, large = (
    define(f"unseen::{name}", lambda x: x * 2, lambda ctx, grad: grad * 3)
    for name in ("threaded", "pooled", "compiled", "large")
)
second = define("unseen::second", torch.abs, lambda ctx, grad: grad)
masked = define("unseen::masked", lambda x: torch.where(x < 5, x * 2, x * 3), lambda ctx, g: g * 2)
pool = concurrent.futures.ThreadPoolExecutor(1)
pool.submit(int).result()
dies = define("dying::op", lambda x: x * 2, lambda ctx, grad: os._exit(1))

def test_calls():
    thread = threading.Thread(target=threaded, args=(torch.ones(3),))
    thread.start()
    thread.join()
    torch.compile(lambda x: compiled(x) + 1, backend="aot_eager")(torch.ones(3))
    large(torch.ones(100, 50))
    second(torch.ones(3))
    second(-torch.ones(3))
    masked(torch.tensor([1.0, 4.0]))
    masked(torch.tensor([1.0, 7.0]))
    pool.submit(pooled, torch.ones(3)).result()
    dies(torch.ones(3))
"""


def test_no_call_escapes(run, tmp_path):
    (tmp_path / "test_ops.py").write_text(UNSEEN)
    _, output = run("--cct=unseen::*", "--cct-checks=gradcheck", "--cct-max-elements=1000")
    for name in ("threaded", "pooled", "compiled", "large", "second", "masked"):
        assert re.search(rf"FAIL unseen::{name}, .*: gradient_mismatch", output)
    assert "Calls scaled down to --cct-max-elements (1): unseen::large" in output


def test_a_worker_that_dies_while_it_checks_fails_the_run(run, tmp_path):
    (tmp_path / "test_ops.py").write_text(UNSEEN)
    found, output = run("--cct=dying::*", "--cct-in-process", "-n=1", "--max-worker-restart=0")
    assert found["cct.gw0"] == "failure"
    assert "The calls of worker gw0 are unchecked" in output


def test_a_wrong_option_is_refused_before_the_tests(tmp_path):
    done = python("-m", "pytest", "--cct=*", "--cct-checks=bakward", cwd=tmp_path)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "Did you mean 'backward'" in done.stderr


def test_pytest_does_not_import_pytorch_for_cct(tmp_path):
    (tmp_path / "test_light.py").write_text(
        "import sys\ndef test(): assert 'cct' in sys.modules and 'torch' not in sys.modules"
    )
    assert python("-m", "pytest", cwd=tmp_path).returncode == 0


def test_a_search_goes_on_from_a_call_of_a_function(run, tmp_path):
    (tmp_path / "test_ops.py").write_text("""
import torch

class Capped(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x.clamp(max=6))
    backward = staticmethod(lambda ctx, grad: grad * 1)

def test_it():
    for rows in (2, 3):
        Capped.apply(torch.rand(rows, 4, requires_grad=True))
""")
    assert "failure" not in run("--cct")[0].values()
    assert "gradient_mismatch" in run("--cct", "--cct-search=count")[1]
