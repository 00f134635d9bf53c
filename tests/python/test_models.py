"""What models are made of: objects as outputs, tensor subclasses, and many parameters."""

import os
import pty
import subprocess
import sys

import pytest
import torch
from torch import nn
from torch.testing._internal.two_tensor import TwoTensor

import cct
from support import findings, matrix


class Cache:
    def __init__(self, keys):
        self.layers = [{"keys": keys, "owner": self}]


def differing(reference, candidate, *args):
    report = cct.verify(reference, candidate, args, raise_exception=False)
    assert report.ok == (not findings(report)), str(report)
    return [finding.at for finding in findings(report)]


def test_the_tensors_in_an_object_are_outputs():
    def model(factor):
        return lambda x: (x * 2, Cache(x * factor))

    assert differing(model(2), model(2), matrix()) == []
    assert "output[1][layers][0][keys]" in differing(model(2), model(3), matrix())
    report = cct.check(lambda x: (x * 2, Cache(x * x.detach())), matrix(), raise_exception=False)
    assert report.headline == "gradient_mismatch [wrong]"


def test_what_cannot_be_seen_is_named():
    def subject(x):
        return x * 2, iter([x])

    for report in (cct.check(subject, matrix()), cct.verify(subject, subject, matrix())):
        assert "cannot see into the list_iterator" in str(report)


def pair():
    return TwoTensor(matrix().detach(), matrix().detach() + 1).requires_grad_()


def test_a_subclass_is_compared_by_what_it_holds():
    def with_gradient(factor):
        return lambda x: x.sin() * factor - x.sin().detach() * (factor - 1)

    assert differing(torch.sin, lambda x: x.sin(), pair()) == []
    assert "output[b]" in differing(torch.sin, torch.cos, pair())
    assert differing(torch.sin, with_gradient(2), pair()) == [
        "after(arg0).grad['a']",
        "after(arg0).grad['b']",
    ]


def test_a_subclass_may_be_a_parameter():
    model = nn.Linear(4, 3, bias=False)
    model.weight = nn.Parameter(pair())
    assert differing(model, torch.compile(model, backend="aot_eager"), matrix()) == []
    assert differing(model, lambda x: model(x) * 2, matrix()) != []
    report = cct.check(model, matrix(), raise_exception=False)
    assert [(r.check, r.verdict) for r in report.results if not r.ok] == [
        ("gradcheck", "unchecked")
    ]
    assert "their own gradients are not checked: weight" in str(report)
    cct.check(model.requires_grad_(False), matrix().detach())


class Gain(nn.Module):
    def __init__(self, error):
        super().__init__()
        self.gain = nn.Parameter(torch.rand(16) + 1)

        class Scale(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x, gain):
                ctx.save_for_backward(x, gain)
                return x * gain

            @staticmethod
            def backward(ctx, grad):
                x, gain = ctx.saved_tensors
                return grad * gain, (grad * x).sum(0) * error

        self.scale = Scale.apply

    def forward(self, x):
        return self.scale(x, self.gain)


@pytest.mark.parametrize("error", [1, 2])
def test_a_large_model_is_sampled_and_its_own_formulas_come_first(error):
    torch.manual_seed(0)
    model = nn.Sequential(*(nn.Linear(16, 16) for _ in range(5)), Gain(error))
    call = {"args": torch.randn(2, 16), "checks": "gradcheck", "raise_exception": False}
    sampled, whole = (cct.check(model, effort=effort, **call) for effort in (0.001, 1))
    assert sampled.ok == whole.ok == (error == 1)
    assert "of its 11 parameters and buffers" in str(sampled) and "5.gain" in str(sampled)
    assert not sampled.results[0].exhaustive
    assert not whole.results[0].caveats


def test_a_long_check_shows_progress_on_a_terminal():
    script = """if True:
        import time, torch, cct
        cct.check(lambda x: time.sleep(0.6) or x * 2, torch.ones(1), checks="operator")"""
    ours, its = pty.openpty()
    terminal = {**os.environ, "TERM": "xterm"}
    subprocess.run([sys.executable, "-c", script], stderr=its, env=terminal, check=True)
    assert b"cct: checking lambda: operator" in os.read(ours, 4096)
