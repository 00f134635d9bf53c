"""Every gradient that a call owes is judged, declared absent, or fails the run."""

import copy
import dataclasses
import functools

import pytest
import torch
from torch import nn
from torch.autograd.function import once_differentiable
from torch.utils.checkpoint import checkpoint

import cct
from support import findings, matrix


def product(factor, decorate=lambda backward: backward):
    """x * w, whose gradient for w is right if the factor is 1."""

    class Product(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, w):
            ctx.save_for_backward(x, w)
            return x * w

        @staticmethod
        @decorate
        def backward(ctx, grad):
            x, w = ctx.saved_tensors
            return grad * w, factor * grad * x

    return Product.apply


def faults(subject, *args, **options):
    report = cct.check(subject, args, checks="gradcheck", raise_exception=False, **options)
    assert bool(report) == (not findings(report)), str(report)
    return [(finding.rule, finding.at) for finding in findings(report)]


def differences(reference, candidate, *args, **options):
    report = cct.verify(reference, candidate, args, raise_exception=False, **options)
    found = [(finding.rule, finding.at) for finding in findings(report)]
    return found or [result.verdict for result in report.results if not result.ok]


@dataclasses.dataclass
class Holder:
    weight: torch.Tensor

    def times(self, function, x):
        return function(x, self.weight)


WAYS_TO_A_WEIGHT = {
    "dict": lambda f, w: functools.partial(lambda d, x: f(x, d["weight"]), {"weight": w}),
    "method": lambda f, w: functools.partial(Holder(w).times, f),
    "list": lambda f, w: functools.partial(lambda ws, x: f(x, ws[0]), [w]),
    "no leaf": lambda f, w: functools.partial(lambda v, x: f(x, v), w * 2),
}


@pytest.mark.parametrize("way", WAYS_TO_A_WEIGHT.values(), ids=WAYS_TO_A_WEIGHT)
def test_a_captured_weight_gets_its_gradient_checked(way):
    weight = torch.randn(3, 4, requires_grad=True)
    before = weight.detach().clone()
    assert faults(way(product(1), weight), matrix(), in_process=True) == []
    ((rule, at),) = faults(way(product(2), weight), matrix(), in_process=True)
    assert rule == "gradient_mismatch" and at.startswith("captured.")
    assert weight.is_leaf and weight.grad is None and torch.equal(weight, before)
    assert differences(way(torch.mul, weight), way(product(1), weight), matrix()) == []
    assert differences(way(torch.mul, weight), way(product(2), weight), matrix()) != []


@pytest.mark.parametrize("cut", [torch.detach, torch.no_grad()(torch.clone), lambda x: x.data])
def test_a_captured_weight_that_gets_no_gradient_is_a_finding_but_in_inference(cut):
    holder = Holder(torch.randn(3, 4, requires_grad=True))
    subject = functools.partial(holder.times, lambda x, w: x * cut(w))
    assert faults(subject, matrix()) == [("gradient_mismatch", "captured.weight")]
    assert faults(subject, matrix().detach()) == []


def test_one_finding_hides_no_other():
    def subject(x, w):
        return product(2)(Cube.apply(x), w) * (2 if x.dtype == torch.bfloat16 else 1)

    x = matrix().detach().bfloat16().requires_grad_()
    assert set(faults(subject, x, x + 1)) >= {
        ("gradient_mismatch", "w"),
        ("gradient_mismatch", "x"),
        ("precision_mismatch", "output"),
    }


def test_a_nan_that_a_wider_dtype_lacks_is_a_finding():
    padded = torch.cat([torch.ones(1, 4), torch.zeros(1, 4)])
    assert faults(nn.functional.normalize, padded) == []
    assert faults(nn.functional.normalize, padded.half()) == [("precision_mismatch", "output")]


def test_a_loss_gets_a_negative_gradient():
    def loss(x):
        total = x.square().sum()
        if total.requires_grad:
            total.register_hook(lambda grad: grad if grad is None else grad.abs())
        return total * 1

    assert ("gradient_mismatch", "x") in faults(loss, matrix())
    assert differences(lambda x: x.square().sum(), loss, matrix()) != []


def test_a_captured_model_is_widened_with_its_buffers():
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Tanh())
    before = copy.deepcopy(model[1].running_mean)
    report = cct.check(lambda x: model(x) * 2, (matrix(),), checks="gradcheck", in_process=True)
    assert report.results[0].resolution == pytest.approx(1e-3)
    assert model[1].running_mean.dtype == before.dtype


def test_gradients_are_turned_on_where_a_backward_exists():
    x, w = torch.randn(3, 4), torch.randn(3, 4)
    assert faults(product(1), x, w) == []
    assert faults(product(2), x, w) == [("gradient_mismatch", "w")]
    labels = (x > 0).float()
    loss = nn.functional.binary_cross_entropy
    assert (
        faults(lambda x, w, t: loss(product(1)(x, w).sigmoid(), t), x, w, labels, search=False)
        == []
    )
    assert faults(lambda x: x + (x.round() - x).detach(), x) == []
    assert differences(torch.mul, product(2), x, w) == [("value_mismatch", "grad(arg1)")]
    assert differences(torch.mul, lambda x, w: x.detach() * w.detach(), x, w) == []


@pytest.mark.parametrize("cut", [torch.detach, torch.no_grad()(torch.clone), lambda x: x.data])
def test_an_output_that_lost_its_gradient_is_a_finding_unless_that_is_declared(cut):
    def subject(x):
        return x * 2, cut(x).sin()

    (finding,) = findings(cct.check(subject, matrix(), checks="gradcheck", raise_exception=False))
    assert finding.message.startswith("output[1] does not require grad")
    assert "surrogate='output[1]'" in finding.notes[0].text
    assert faults(subject, matrix(), surrogate="output[1]") == []


def test_a_surrogate_is_declared_for_itself_alone():
    def quantized(factor):
        return lambda x, w: x + (x.round() - x).detach() + product(factor)(w.detach() * 0 + 1, w)

    assert faults(quantized(1), matrix(), matrix()) == [("gradient_mismatch", "x")]
    assert faults(quantized(1), matrix(), matrix(), surrogate="x") == []
    assert faults(quantized(2), matrix(), matrix(), surrogate="x") == [("gradient_mismatch", "w")]


def test_an_output_that_a_function_marks_needs_no_gradient():
    class WithMean(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            mean = x.mean()
            ctx.mark_non_differentiable(mean)
            return x * 2, mean

        @staticmethod
        def backward(ctx, grad, _):
            return grad * 2

    assert faults(lambda x: [y + 1 for y in WithMean.apply(x)], matrix()) == []


def test_a_backward_that_is_misspelled_is_an_error():
    class Doubled(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x * 2

    assert faults(Doubled, matrix()) == [("error", "")]
    assert faults(Doubled, matrix().detach()) == []


def test_a_missing_derivative_switches_off_only_itself():
    @torch.library.custom_op("accounting::no_formula", mutates_args=())
    def no_formula(x: torch.Tensor) -> torch.Tensor:
        return x.sin()

    x, once = matrix(), product(1, once_differentiable)
    for factor, found in ((1, []), (2, [("gradient_mismatch", "w")])):
        wrong = product(factor)
        assert faults(lambda w, f=wrong: (no_formula(w), f(w, w)), x) == found
        assert faults(lambda v, w, f=wrong: no_formula(v) + f(w, w), x, x + 1) == found
    assert faults(lambda x: (once(x, x), x.sin()), x) == []
    assert faults(lambda x: (once(x, x), Cube.apply(x)), x) == [("gradient_mismatch", "x")]


class Cube(torch.autograd.Function):
    """Its second derivative is wrong."""

    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x**3

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return 3 * grad * x * x.detach()


@pytest.mark.parametrize("draws_again", [False, True])
def test_a_backward_goes_on_with_the_generator(draws_again):
    class Dropout(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.mask = torch.rand_like(x) < 0.5
            return x * ctx.mask

        @staticmethod
        def backward(ctx, grad):
            return grad * (torch.rand_like(grad) < 0.5 if draws_again else ctx.mask)

    assert faults(Dropout, matrix()) == [("gradient_mismatch", "x")] * draws_again


def test_two_sides_do_not_agree_by_having_no_values():
    x = torch.rand(3, 4)
    assert differences(torch.sin, lambda x: x.to("meta"), x) == [("value_mismatch", "output")]
    assert differences(lambda x: x.to("meta"), lambda x: x.to("meta"), x) == ["unchecked"]
    assert differences(torch.log, torch.sqrt, -1 - x, search=False) == ["unchecked"]
    assert not cct.check(lambda x: x.to("meta"), x, raise_exception=False)
    assert not cct.check(torch.log, -1 - x, raise_exception=False)


def test_a_candidate_passes_where_only_the_reference_overflows():
    x = torch.full((3, 4), 12.0).half()
    assert differences(lambda x: x.exp().log(), torch.clone, x, search=False) == []


def test_a_buffer_that_one_side_alone_changes_is_a_finding():
    keeping, forgetful = nn.BatchNorm1d(4), nn.BatchNorm1d(4, track_running_stats=False)
    assert ("missing_tensor", "after(running_mean)") in differences(keeping, forgetful, matrix())
    assert ("extra_tensor", "after(running_mean)") in differences(forgetful, keeping, matrix())


def test_state_that_only_the_reference_keeps_is_a_finding():
    mean, variance = torch.zeros(4), torch.ones(4)

    def normalized(*statistics):
        return lambda x: nn.functional.batch_norm(x, *statistics, training=True)

    assert differences(normalized(mean, variance), normalized(mean, variance), matrix()) == []
    found = differences(normalized(mean, variance), normalized(None, None), matrix())
    assert {rule for rule, _ in found} == {"missing_tensor"}


def test_what_a_call_puts_in_a_list_or_a_dict_is_an_output():
    def caching(function):
        def step(cache, x):
            cache["keys"].append(function(x, x))
            return x * 2

        return step

    args = {"keys": []}, matrix()
    assert differences(caching(torch.mul), caching(product(1)), *args) == []
    assert differences(caching(torch.mul), lambda cache, x: x * 2, *args)[0] == (
        "missing_tensor",
        "after(cache)['keys'][0]",
    )
    assert faults(caching(product(1)), *args) == []
    assert faults(caching(product(2)), *args) == [("gradient_mismatch", "x")]


def test_what_an_operator_writes_into_a_new_tensor_has_lost_its_gradient():
    @torch.library.custom_op("accounting::sin_into", mutates_args=["out"])
    def sin_into(out: torch.Tensor, x: torch.Tensor) -> None:
        out.copy_(x.sin())

    def sin(x):
        out = torch.empty_like(x)
        sin_into(out, x)
        return out

    assert faults(sin, matrix()) == [("gradient_mismatch", "x")]
    assert faults(with_formula(sin, lambda grad, x: grad * x.cos()), matrix()) == []


def with_formula(function, formula):
    class WithFormula(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return function(x)

        @staticmethod
        @once_differentiable
        def backward(ctx, grad):
            return formula(grad, *ctx.saved_tensors)

    return WithFormula.apply


def test_a_kink_excuses_no_nan_and_no_tie_that_counts_twice():
    x = torch.tensor([[0.0, 0.0], [1.0, 2.0]], requires_grad=True)
    assert faults(lambda x: x.square().sum(1).sqrt(), x) == [("gradient_mismatch", "x")]
    assert faults(lambda x: x.norm(dim=1), x) == []

    def peak(shares):
        def formula(grad, x):
            is_peak = x == x.amax(1, keepdim=True)
            return grad[:, None] * is_peak / (is_peak.sum(1, keepdim=True) if shares else 1)

        return with_formula(lambda x: x.amax(1), formula)

    assert faults(peak(shares=False), x) == [("gradient_mismatch", "x")]
    assert faults(peak(shares=True), x) == []


def rms_norm(x):
    return x * (x.square().mean(-1, keepdim=True) + torch.finfo(x.dtype).eps).rsqrt()


def test_a_constant_that_goes_by_the_dtype_hides_no_other():
    def with_fast_path(x):
        return rms_norm(x) * (1.01 if x.dtype == torch.float32 else 1)

    assert faults(with_fast_path, matrix().detach() / 50) == [("precision_mismatch", "output")]


def seeded_dropout(x):
    generator = torch.Generator().manual_seed(1)
    return x * (torch.rand(x.shape, dtype=x.dtype, generator=generator) < 0.5)


class Checkpointed(nn.Linear):
    is_reentrant = False

    def forward(self, x):
        return checkpoint(
            lambda y: nn.Linear.forward(self, y).tanh(), x, use_reentrant=self.is_reentrant
        )


def test_reentrant_checkpointing_is_differentiated():
    plain, reentrant = Checkpointed(4, 3), Checkpointed(4, 3)
    reentrant.load_state_dict(plain.state_dict())
    reentrant.is_reentrant = True
    assert differences(plain, reentrant, matrix(), search=False) == []
    # Its parameters get no gradient unless its input requires one.
    assert faults(reentrant, matrix()) == [("gradient_subset", "weight")]


# LSTM itself throws under autocast on a processor that lacks bfloat16.
Recurrent = nn.LSTM if torch.ops.mkldnn._is_mkldnn_bf16_supported() else nn.GRU


def under_autocast(module):
    return torch.autocast("cpu", torch.bfloat16)(lambda x: module(x)[0])


@pytest.mark.parametrize(
    ("subject", "x"),
    [
        (Checkpointed(4, 3), matrix()),
        (lambda x: x.float().softmax(-1).double(), matrix().double()),
        (lambda x: x.sin() * 1e-7, matrix().half()),
        (lambda x: x.min(x * 0) - (-x.abs()).exp().log1p(), torch.arange(3.0).requires_grad_()),
        (under_autocast(Recurrent(4, 3)), matrix()),
        (rms_norm, matrix() / 50),
        (lambda x: x / torch.finfo(x.dtype).max * 1e4, matrix().half()),
        (lambda x: x * x.new_ones(1).view(torch.uint8)[3], matrix()),
        (seeded_dropout, matrix()),
        (lambda x: -x.log_softmax(1)[:, 0], torch.tensor([[20.0, 0, 1], [35, 0, -1]])),
        (lambda x: x.softmax(1), torch.tensor([[46.0, -9, 17], [12, 25, -21], [5, -25, 33]])),
    ],
    ids=[
        "checkpoint",
        "float32 inside",
        "subnormal",
        "tie of min",
        "autocast",
        "finfo",
        "largest number",
        "packed bits",
        "own generator",
        "sure loss",
        "saturated",
    ],
)
def test_sound_code_passes(subject, x):
    cct.check(subject, x.detach().requires_grad_(), checks=["gradcheck", "layout"])


def test_a_fake_kernel_may_pad_by_a_symbolic_amount():
    def padded(x: torch.Tensor) -> torch.Tensor:
        return nn.functional.pad(x, (0, x.shape[-1]))

    op = torch.library.custom_op("accounting::padded", padded, mutates_args=())
    op.register_fake(padded)
    cct.check(op, torch.ones(3, 4), checks="meta")


def test_a_known_fault_of_a_fake_kernel_hides_no_other(tmp_path):
    def pair(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return x * 2, x * 3

    sizes = [(4, 3), (3, 4)]
    op = torch.library.custom_op("accounting::pair", pair, mutates_args=())
    op.register_fake(lambda x: (x.new_empty(sizes[0]).T, x.new_empty(sizes[1])))
    known = tmp_path / "known.jsonl"
    cct.check(op, torch.ones(3, 4), checks="meta", write_expect=known, raise_exception=False)
    cct.check(op, torch.ones(3, 4), checks="meta", expect=known)
    for sizes[:] in ([(7, 7), (3, 4)], [(4, 3), (7, 7)]):
        with pytest.raises(cct.CheckError, match=r"has sizes \[7, 7\]"):
            cct.check(op, torch.ones(3, 4), checks="meta", expect=known)


def test_a_forward_that_throws_once_gradients_are_turned_on_is_no_pass():
    class OneAtATime(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, w):
            if all(ctx.needs_input_grad):
                raise RuntimeError("one at a time")
            return x + w

        @staticmethod
        def backward(ctx, grad):
            return 2 * grad, 2 * grad  # wrong

    x = matrix().detach()
    report = cct.check(OneAtATime, (x, x + 1), checks="gradcheck", raise_exception=False)
    assert not report.ok
    assert "one at a time" in str(report)
