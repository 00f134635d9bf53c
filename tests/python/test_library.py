"""`--import` and a bare `pytest --cct` check a library's own operators and Functions alone."""

import inspect
import json
import re
import shlex
from typing import Literal

import pytest
import torch

from cct._option_strings import strings_for
from support import python

LIBRARY = """
import torch
import torch.ao.quantization.fx._decomposed  # It defines operators of PyTorch's.
import vendored

class Power(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, n: int = 3):
        ctx.save_for_backward(x)
        return x**n

    @staticmethod
    def backward(ctx, grad):
        return grad * 2 * ctx.saved_tensors[0] ** 2, None  # wrong

class Total(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, dim=-1):
        ctx.dim, ctx.sizes = dim, x.shape
        if x.dim() == 0:
            raise ValueError("x must have a dim")
        return x.sum(dim, keepdim=True)

    @staticmethod
    def backward(ctx, grad):
        return grad.expand(ctx.sizes), None

@torch.library.custom_op("mine::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2

twice.register_fake(lambda x: x * 2)

@torch.library.custom_op("mine::for_cuda", mutates_args=(), device_types="cuda")
def for_cuda(x: torch.Tensor) -> torch.Tensor:
    return x * 2
"""

VENDORED = """
import torch

class Theirs(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x * 2)
    backward = staticmethod(lambda ctx, grad: grad * 3)

def register(name, kernel):
    return torch.library.custom_op(name, kernel, mutates_args=())
"""

TESTS = """
import torch, mine, vendored

power = mine.Power.apply

def test_all():
    x = torch.randn(2, 3, requires_grad=True)
    y = power(x, 3) + mine.Total.apply(x) + vendored.Theirs.apply(x)
    torch.compile(mine.Total.apply, backend="aot_eager", fullgraph=True)(y).sum().backward()
    mine.twice(x.detach())

def test_late():
    class Late(mine.Total):
        backward = staticmethod(lambda ctx, grad: (-grad.expand(ctx.sizes), None))

    Late.apply(torch.ones(2), 0)
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    for folder in ("project/mine", "site-packages"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "site-packages/vendored.py").write_text(VENDORED)
    (tmp_path / "project/mine/__init__.py").write_text(LIBRARY)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"), prepend=":")
    return tmp_path / "project"


def check(project, *words):
    return python("-m", "cct", "check", "--import", *words, cwd=project)


def test_an_import_brings_the_librarys_own(project):
    run = check(project, "mine", "--search=0", "--json=report.json", "--repro=scripts")
    results = json.loads((project / "report.json").read_text())["results"]
    failing = {(r["op"], f["rule"]) for r in results for f in r["findings"]}
    assert {r["op"] for r in results} == {
        *("mine::Power", "mine::Total", "mine::twice", "mine::for_cuda")
    }
    assert (run.returncode, failing) == (1, {("mine::Power", "gradient_mismatch")})
    assert "# wrong" in run.stdout
    assert re.search(r"^NOTE mine::for_cuda: skipped.*--device cuda\.$", run.stdout, re.MULTILINE)

    rerun = next(f["rerun"] for r in results for f in r["findings"])
    assert "# wrong" in python(*shlex.split(rerun)[1:], cwd=project).stdout
    script = next((project / "scripts").glob("*.py"))
    assert "the formula gives a change of" in python(script).stderr


QUANTIZERS = """
import torch

class _Base(torch.autograd.Function):
    @classmethod
    def forward(cls, ctx, x, dtype: torch.dtype):
        return x.to(dtype).to(x.dtype) * 0 + cls.factor * x

    @classmethod
    def backward(cls, ctx, grad):
        return cls.factor * grad, None

class Twice(_Base):
    factor = 2

class _Lax(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight):
        ctx.save_for_backward(weight)
        return torch.nn.functional.linear(x, weight)

    @staticmethod
    def backward(ctx, grad):
        return grad @ ctx.saved_tensors[0], None

torch.library.define("quantizers::scale", "(Tensor x, ScalarType format=24) -> Tensor")

@torch.library.impl("quantizers::scale", "CompositeImplicitAutograd")
def scale(x, format=torch.float8_e4m3fn):
    return x / torch.finfo(format).max
"""


def test_what_quantizing_libraries_are_made_of(project):
    (project / "quantizers.py").write_text(QUANTIZERS)
    run = check(project, "quantizers.py", "--checks=backward,gradcheck", "--json=report.json")
    results = json.loads((project / "report.json").read_text())["results"]
    passed = {r["op"] for r in results if r["verdict"] == "pass"}
    assert passed == {"quantizers::Twice", "quantizers::_Lax", "quantizers::scale"}
    failed = {(r["op"], f["rule"]) for r in results for f in r["findings"]}
    assert failed == {("quantizers::_Lax", "error")}
    assert "from 1 cause" in run.stdout and "The Function is private" in run.stdout


OPTIONS = """
import torch, vendored

def function(name, forward, backward):
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type(name, (torch.autograd.Function,), methods)

def reduce(ctx, x, reduction="sum"):
    ctx.sizes = x.shape
    return x.mean() if reduction == "mean" else x.sum()

Reduce = function("Reduce", reduce, lambda ctx, grad: (grad.expand(ctx.sizes), None))
Scale = function("Scale", lambda ctx, x, scale=1.0: x * scale, lambda ctx, grad: (grad, None))
Last = function("Last", lambda ctx, *xs: xs[-1] * 1, lambda ctx, grad: grad)
_Base = function("_Base", lambda ctx, x: x * 2, lambda ctx, grad: grad)
for each in (Reduce, Scale, Last, _Base):
    each.__module__ = __name__

class Mended(_Base):
    backward = staticmethod(lambda ctx, grad: grad * 2)

def kernel(x: torch.Tensor) -> torch.Tensor:
    return x.mul_(2) + 0

helped = vendored.register("options::helped", kernel)
"""


def failing_in(project):
    results = json.loads((project / "report.json").read_text())["results"]
    return {r["op"] for r in results if r["findings"]}


def test_no_default_and_no_helper_hides_a_fault(project):
    (project / "options.py").write_text(OPTIONS)
    check(project, "options.py", "--checks=gradcheck,schema", "--json=report.json")
    names = ("Reduce", "Scale", "Last", "_Base", "helped")
    assert failing_in(project) == {f"options::{name}" for name in names}


TABLE = {"sum": torch.sum, "mean": torch.mean}


def by_match(x, how):
    match how:
        case "sum" | "mean":
            return x


def by_table(x, how):
    return TABLE[how](x)


def by_membership(x, how):
    assert how in TABLE


def by_helper(x, how):
    return by_match(x, how)


def by_annotation(x, how: Literal["sum", "mean"]):
    return x


@pytest.mark.parametrize("function", [by_match, by_table, by_membership, by_helper, by_annotation])
def test_the_strings_of_an_option_are_read_from_the_source(function):
    x, how = inspect.signature(function).parameters.values()
    assert set(strings_for(how, [function])) == {"sum", "mean"}
    assert strings_for(x, [function]) == []


def test_submodules_that_the_package_does_not_import(project):
    (project / "lazy").mkdir()
    (project / "lazy/__init__.py").write_text("import vendored")
    (project / "lazy/ops.py").write_text(VENDORED)
    (project / "lazy/for_gpus.py").write_text("import no_such_compiler\n" + VENDORED)
    run = check(project, "lazy", "--search=0", "--checks=gradcheck", "--json=report.json")
    assert failing_in(project) == {"lazy::Theirs"}
    assert "lazy.for_gpus cannot be imported" in run.stderr

    (project / "lazy/__init__.py").write_text("from lazy import ops")
    run = check(project, "lazy", "--search=0", "--checks=operator")
    assert "need an --import of their own: lazy.for_gpus" in run.stderr


def test_a_new_option_is_recorded_after_many_sizes(project):
    (project / "options.py").write_text(OPTIONS)
    calls = "[options.Reduce.apply(torch.ones(n + 2), how) for n, how in enumerate(HOW)]"
    test = f"import options, torch\nHOW = ['sum'] * 12 + ['mean']\ndef test(): {calls}"
    (project / "test_mine.py").write_text(test)
    run = python("-m", "pytest", "--cct", "--cct-checks=gradcheck", cwd=project)
    assert "FAILED cct::options::Reduce" in run.stdout


def test_an_operator_for_another_device_fails_if_it_was_asked_for(project):
    run = check(project, "mine", "mine::for_cuda")
    assert run.returncode == 1
    assert "--device cuda" in run.stdout


def test_an_import_with_nothing_to_check_is_refused(project):
    (project / "empty.py").write_text("import torch.ao.quantization.fx._decomposed")
    run = check(project, "empty.py")
    assert run.returncode == 2
    assert "nothing to check" in run.stderr


def test_a_bare_flag_records_the_projects_own(project):
    (project / "test_mine.py").write_text(TESTS)
    run = python("-m", "pytest", "-rA", "--cct", "test_mine.py", cwd=project)
    outcomes = dict(re.findall(r"^(?=(?:\w+) cct::(\S+))(PASSED|FAILED)", run.stdout, re.MULTILINE))
    assert outcomes == {
        "test_mine::Late": "FAILED",
        "mine::Power": "FAILED",
        "mine::Total": "PASSED",
        "mine::twice": "PASSED",
    }
    assert run.stdout.count("Fix:") == 2
    assert "The call is from test_mine.py::test_all" in run.stdout
    assert "own process" not in run.stdout + run.stderr


def test_a_bare_flag_with_nothing_to_check_exits_2(project):
    (project / "test_mine.py").write_text("def test_nothing(): pass")
    run = python("-m", "pytest", "--cct", cwd=project)
    assert run.returncode == 2
    assert "nothing to check" in run.stdout


def test_a_failed_check_is_printed_once_on_ci(project, monkeypatch):
    monkeypatch.setenv("CI", "true")
    test = "import cct, mine, torch\ndef test(): cct.check(mine.Power, torch.ones(2))"
    (project / "test_mine.py").write_text(test)
    run = python("-m", "pytest", cwd=project)
    assert run.stdout.count("Fix:") == 1
    assert "CheckError: gradient_mismatch [wrong]" in run.stdout
