"""A check stays out of the caller's process when no fork of that will do, or else says so."""

import copy
import ctypes
import os
import sys
import time
import warnings

import pytest
import torch

import cct
from cct import _isolation
from cct._process import native
from support import matrix, python

FACTOR = 2


class Scaled(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, grad):
        return grad * FACTOR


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


def test_a_global_that_was_changed_goes_along(monkeypatch, warned):
    assert verdict(Scaled, "gradcheck") == "pass"
    monkeypatch.setattr(sys.modules[__name__], "FACTOR", 3)
    assert verdict(Scaled, "gradcheck") == "violation"
    assert warned() == []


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
