"""What models are made of: objects as outputs, tensor subclasses, and many parameters."""

import copy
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


class Fields(dict):
    pass


def with_attribute(holder, tensor):
    holder.extra = tensor
    return holder


@pytest.mark.parametrize(
    "hold", [lambda y: with_attribute(Fields(), y), lambda y: {1: y, "1": 2**70}]
)
def test_no_part_of_a_dict_is_lost(hold):
    assert differing(lambda x: hold(x * 2), lambda x: hold(x + x), matrix()) == []
    assert differing(lambda x: hold(x * 2), lambda x: hold(x * 3), matrix()) != []


@pytest.mark.parametrize(
    "hold",
    [
        lambda y: lambda: y,
        lambda y: with_attribute(y * 0, y),
        lambda y: with_attribute(nn.ELU(), y),
    ],
)
def test_a_tensor_that_is_out_of_sight_is_named(hold):
    assert "cannot see into" in str(cct.check(lambda x: (x * 2, hold(x * 3)), matrix()))


def test_an_object_among_the_arguments_is_compared_and_left_as_it_was():
    def step(factor):
        def attend(x, cache):
            cache.layers.append({"keys": x * factor})
            cache.layers[0]["keys"].add_(1)
            return x * len(cache.layers)

        return attend

    cache = Cache(torch.zeros(2))
    assert differing(step(2), step(2), matrix(), cache) == []
    assert "after(cache)['layers'][1]['keys']" in differing(step(2), step(3), matrix(), cache)
    cct.check(step(2), (matrix(), cache), in_process=True)
    assert len(cache.layers) == 1 and not cache.layers[0]["keys"].any()


def test_a_hook_on_a_gradient_is_compared_or_named():
    model = nn.Linear(4, 2)
    hooked = copy.deepcopy(model)
    hooked.weight.register_hook(lambda grad: grad * 3)
    assert differing(model, hooked, matrix()) == ["grad(weight)"]
    assert differing(hooked, torch.compile(hooked, backend="aot_eager"), matrix()) == []
    assert "hooks on these gradients are not run: weight" in str(cct.check(hooked, matrix()))


class Scaled(TwoTensor):
    def __tensor_flatten__(self):
        return ["a", "b"], self.scale


def test_a_subclasss_metadata_is_compared():
    def scaled_by(scale):
        def quantize(x):
            result = Scaled(x * 1, x * 1)
            result.scale = scale
            return result

        return quantize

    x = matrix().detach()
    assert differing(scaled_by(1.0), scaled_by(1.0), x) == []
    assert differing(scaled_by(1.0), scaled_by(2.0), x) == ["output[metadata][0]"]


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
    call["search"] = False
    sampled, whole = (cct.check(model, effort=effort, **call) for effort in (0.001, 1))
    assert sampled.ok == whole.ok == (error == 1)
    assert "of its 11 parameters and buffers" in str(sampled) and "5.gain" in str(sampled)
    assert not sampled.results[0].exhaustive
    assert not whole.results[0].caveats


def test_formulas_of_the_users_that_were_left_out_are_counted():
    model = nn.Sequential(*(Gain(1) for _ in range(5)))
    report = cct.check(model, torch.randn(2, 16), checks="gradcheck", effort=1e-5, search=False)
    assert "the gradient of 3 that it left out" in str(report)


def test_a_long_check_shows_progress_on_a_terminal():
    script = """if True:
        import time, torch, cct
        cct.check(lambda x: time.sleep(0.6) or x * 2, torch.ones(1), checks="operator")"""
    ours, its = pty.openpty()
    terminal = {**os.environ, "TERM": "xterm"}
    subprocess.run([sys.executable, "-c", script], stderr=its, env=terminal, check=True)
    assert b"cct: checking lambda: operator" in os.read(ours, 4096)


class Packed(TwoTensor):
    @classmethod
    def __torch_dispatch__(cls, func, types, args, kwargs=None):
        if func is torch.ops.aten.zeros_like.default:
            raise NotImplementedError(f"Packed has no {func}")
        return super().__torch_dispatch__(func, types, args, kwargs)


def test_a_frozen_subclass_need_not_support_forward_ad():
    class Dequantized(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x, weight: x * weight.a)
        backward = staticmethod(lambda ctx, grad: (grad, None))

    weight = Packed(torch.ones(4), torch.ones(4))
    report = cct.check(lambda x: Dequantized.apply(x, weight), matrix())
    assert "lacks what forward AD needs" in next(
        result.reason for result in report.results if result.check == "forward_ad"
    )
