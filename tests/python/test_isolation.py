"""A check stays out of the caller's process when no fork of that will do, or else says so."""

import contextvars
import copy
import ctypes
import os
import sys
import threading
import time
import types
import warnings

import pytest
import torch
from torch import nn

import cct
from cct import _isolation
from cct._process import native
from support import matrix, python

FACTOR = 2
CONFIG = types.SimpleNamespace(gain=1)
TABLE = torch.tensor(1.0)
STEPS = {"last": torch.clone}
GAIN = contextvars.ContextVar("gain")


class Scaled(torch.autograd.Function):
    gain = 1

    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, grad):
        settings = Scaled.gain * CONFIG.gain * TABLE * GAIN.get(1)
        return nn.functional.dropout(STEPS["last"](grad * FACTOR * settings), 0.0)


@pytest.fixture(scope="module", autouse=True)
def with_autograds_threads():
    """As after torch.compile, in a PyTorch that is built for CUDA."""
    torch.ops.load_library(os.environ["CCT_TOY_DEVICE"])
    matrix().sum().backward()
    assert not native.can_work_in_a_fork("")


@pytest.fixture(autouse=True)
def warned(monkeypatch):
    monkeypatch.setattr(_isolation, "_warned", threading.Event())
    with warnings.catch_warnings(record=True) as caught:
        yield lambda: [str(each.message) for each in caught if "cct" in str(each.message)]


def verdict(subject, check="operator", **options):
    report = cct.check(subject, matrix(), checks=check, raise_exception=False, **options)
    return report.results[0].verdict


def test_a_crash_and_a_hang_still_cost_one_result(warned):
    assert verdict(lambda x: ctypes.string_at(0)) == "crash"
    assert verdict(lambda x: time.sleep(60), timeout=0.5) == "timeout"
    assert warned() == []


def test_a_model_behind_a_lambda_is_left_as_it_was(warned):
    norm = torch.nn.BatchNorm1d(4)
    before = copy.deepcopy(norm.state_dict())
    assert verdict(lambda x: 2 * norm(x), "gradcheck") == "pass"
    torch.testing.assert_close(norm.state_dict(), before)
    assert warned() == []


CHANGES = {
    "number": lambda patch: patch.setattr(sys.modules[__name__], "FACTOR", 3),
    "tensor": lambda patch: patch.setattr(sys.modules[__name__], "TABLE", TABLE * 2),
    "field": lambda patch: patch.setattr(CONFIG, "gain", 2),
    "class attribute": lambda patch: patch.setattr(Scaled, "gain", 2),
    "function in a table": lambda patch: patch.setitem(STEPS, "last", lambda grad: -grad),
    "context variable": lambda patch: GAIN.set(2),
    "none": lambda patch: None,
}


@pytest.mark.parametrize("change", CHANGES)
def test_data_that_was_changed_goes_along(change, monkeypatch, warned):
    context = contextvars.copy_context()
    context.run(CHANGES[change], monkeypatch)
    assert context.run(verdict, Scaled, "gradcheck") == (
        "pass" if change == "none" else "violation"
    )
    assert warned() == []


def test_a_change_that_cannot_be_pickled_is_not_lost(monkeypatch, warned):
    monkeypatch.setattr(CONFIG, "gain", 2)
    monkeypatch.setattr(CONFIG, "stream", (i for i in range(3)), raising=False)
    assert verdict(Scaled, "gradcheck") == "violation"
    assert "CONFIG has changed, and cannot be pickled" in warned()[0]


@torch.library.custom_op("isolated::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2


def twices_backward(ctx, grad):
    return grad * 2


twice.register_autograd(twices_backward)


def test_a_formula_that_was_registered_later_is_not_lost(warned):
    assert verdict(twice, "gradcheck") == "pass"
    assert warned() == []
    twice.register_autograd(lambda ctx, grad: grad * 3)
    try:
        assert verdict(twice, "gradcheck") == "violation"
    finally:
        twice.register_autograd(twices_backward)


def test_a_patch_of_pytorch_is_not_lost(monkeypatch, warned):
    monkeypatch.setattr(nn.functional, "dropout", lambda x, p: x * 2)
    assert verdict(Scaled, "gradcheck") == "violation"
    assert "functional.dropout has been replaced" in warned()[0]


def test_a_finding_keeps_its_line():
    report = cct.check(lambda x: x * x.sum().item(), matrix(), raise_exception=False)
    assert "x.sum().item()" in report.results[0].findings[0].frames[0].source


def test_a_compiler_goes_along_and_a_compiled_module_is_still_one(warned):
    def negating(graph, _):
        return lambda *args: [-y for y in graph(*args)]

    assert verdict(lambda x: x.sin(), "compiled", compiler=negating) == "violation"
    with pytest.raises(TypeError, match=r"cct\.verify the result"):
        cct.check(torch.compile(nn.ReLU()), matrix())
    assert warned() == []


class Projection(nn.Linear):
    def forward(self, x):
        return x @ self.weight.T + self.bias


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.weight.register_hook(torch.neg),
        lambda model: model.compile(backend=lambda graph, _: lambda *xs: [-graph(*xs)[0]]),
    ],
)
def test_what_pickling_would_drop_is_not_lost(change, warned):
    model = Projection(4, 2)
    changed = copy.deepcopy(model)
    change(changed)
    assert not cct.verify(model, changed, matrix(), raise_exception=False)
    assert "own process" in warned()[0]


def test_a_patched_method_is_not_swapped_for_the_original(monkeypatch, warned):
    monkeypatch.setattr(Scaled, "backward", staticmethod(lambda ctx, grad: grad * 3))
    assert verdict(Scaled, "gradcheck") == "violation"
    assert "Scaled.backward has been replaced" in warned()[0]


def test_what_cannot_be_sent_is_said_once_and_changes_nothing(warned):
    norm, total, unsendable = torch.nn.BatchNorm1d(4), torch.zeros(4), (i for i in range(3))
    before = copy.deepcopy(norm.state_dict())

    def subject(x):
        total.add_(1)
        return norm(x) if unsendable else x

    for _ in range(2):
        assert verdict(subject, "gradcheck", timeout=60) == "pass"
    (warning,) = warned()
    assert "checks in your own process" in warning and "generator" in warning
    torch.testing.assert_close(norm.state_dict(), before)
    assert not total.any()


IN_A_SCRIPT = """
import concurrent.futures, os, threading, warnings, torch, cct
warnings.simplefilter("error", RuntimeWarning)
torch.ops.load_library(os.environ["CCT_TOY_DEVICE"])
x = torch.randn(3, requires_grad=True)

pool = concurrent.futures.ThreadPoolExecutor(1)
pool.submit(int).result()
print(cct.check(lambda x: x * pool.submit(float, 2).result(), x).ok)

lock, is_held, is_over = threading.Lock(), threading.Event(), threading.Event()
def hold():
    with lock:
        is_held.set()
        is_over.wait()
def locked(x):
    with lock:
        return x * 2
threading.Thread(target=hold).start()
is_held.wait()
print(cct.check(locked, x).ok)
is_over.set()

@torch.library.custom_op("script::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2
twice.register_fake(lambda x: x * 2)
twice.register_autograd(lambda ctx, grad: grad * 3)
x.sum().backward()
print(cct.check(twice, x, raise_exception=False).headline)
"""


def test_a_pool_a_held_lock_and_an_operator_of_a_script(tmp_path):
    (tmp_path / "script.py").write_text(IN_A_SCRIPT)
    run = python("script.py", cwd=tmp_path)
    assert run.stdout.splitlines() == ["True", "True", "gradient_mismatch [wrong]"], run.stderr
    assert "own process" not in run.stderr


AFTER_COMPILING = """
import ctypes, warnings, torch, cct, cct._isolation
warnings.simplefilter("error", RuntimeWarning)
model, x = torch.nn.Linear(4, 2), torch.randn(3, 4)
compiled = torch.compile(model, backend="aot_eager")
compiled(x).sum().backward()
if not torch.backends.cuda.is_built():  # Only then has that started threads.
    cct._isolation._can_fork = lambda *_: False
print(cct.verify(model, compiled, x).ok)
wrong = torch.compile(lambda x: model(x) * 2, backend="aot_eager")
print(cct.verify(model, wrong, x, raise_exception=False).headline)
print(cct.check(lambda x: ctypes.string_at(0), x, raise_exception=False).headline)
"""


def test_a_compiled_candidate_is_sent_too(tmp_path):
    (tmp_path / "script.py").write_text(AFTER_COMPILING)
    run = python("script.py", cwd=tmp_path)
    assert run.stdout.splitlines() == ["True", "value_mismatch [wrong]", "crash [wrong]"], (
        run.stderr
    )
    assert "Warning" not in run.stderr
