"""Each fault that only a setting of training or serving shows, and its mended twin."""

import collections
import functools
import itertools
import os

import pytest
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import CheckpointError, checkpoint

import cct
from support import findings, matrix

FAULTS = {}  # By name: the rule, and what makes the subject and its arguments.
_serial = itertools.count()


def breaks(rule):
    def register(make):
        FAULTS[make.__name__] = rule, make
        return make

    return register


def function(forward, backward):
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("Formula", (torch.autograd.Function,), methods)


def operator(kernel):
    return torch.library.custom_op(f"modes::op{next(_serial)}", kernel, mutates_args=())


def square(keep, fetch):
    def forward(ctx, x):
        keep(ctx, x)
        return x * x

    return function(forward, lambda ctx, grad: grad * 2 * fetch(ctx))


def save(ctx, x):
    ctx.save_for_backward(x)


def saved(ctx):
    return ctx.saved_tensors[0]


def modes(subject, *args, **options):
    return cct.check(subject, args or matrix(), checks="modes", raise_exception=False, **options)


@breaks("autocast_throws")
def no_custom_bwd(faulty):
    def forward(ctx, x, w):
        ctx.save_for_backward(x, w)
        return x @ w.T

    def backward(ctx, grad):
        x, w = ctx.saved_tensors
        return grad @ w, grad.T @ x

    if not faulty:
        forward = torch.amp.custom_fwd(forward, device_type="cpu")
        backward = torch.amp.custom_bwd(backward, device_type="cpu")
    return function(forward, backward), matrix(), matrix()


@breaks("autocast_throws")
def adds_to_a_narrow_product(faulty):
    def gram(x):
        out = x @ x.T
        return out.addmm_(x, x.T) if faulty else out.addmm(x, x.T)

    return (gram,)


@breaks("autocast_mismatch")
def takes_a_product_for_float32(faulty):
    def magnitude(x: Tensor) -> Tensor:
        product = x @ x.T
        width = torch.int32 if faulty or product.itemsize == 4 else torch.int16
        bits = product.view(width) & torch.iinfo(width).max
        return bits.view(product.dtype)

    return operator(magnitude), torch.randn(4, 4, generator=torch.Generator().manual_seed(0))


@breaks("offload_mismatch")
def attribute_of_a_saved_tensor(faulty):
    def keep(ctx, x):
        (x if faulty else ctx).gain = 2
        save(ctx, x)

    return (square(keep, lambda ctx: saved(ctx) if not faulty else (x := saved(ctx)) * x.gain / 2),)


@breaks("offload_mismatch")
def attribute_of_a_parameter(faulty):
    def forward(ctx, x, w):
        ctx.save_for_backward(x, w)
        ctx.gain = w.gain
        return x * w * w.gain

    def backward(ctx, grad):
        x, w = ctx.saved_tensors
        grad = grad * (getattr(w, "gain", 1.0) if faulty else ctx.gain)
        return grad * w, (grad * x).sum(0)

    class Scale(nn.Module):
        def forward(self, x):
            return function(forward, backward).apply(x, self.weight)

    module = Scale()
    module.weight = nn.Parameter(torch.randn(4))
    module.weight.gain = torch.full((4,), 2.0)
    return (module,)


@breaks("checkpoint_mismatch")
def unpacks_twice(faulty):
    return (square(save, lambda ctx: (saved(ctx) + saved(ctx)) / 2 if faulty else saved(ctx)),)


@breaks("unsaved_tensor")
def input_on_ctx(faulty):
    if faulty:
        return (square(lambda ctx, x: setattr(ctx, "x", x), lambda ctx: ctx.x),)
    return (square(save, saved),)


@breaks("unsaved_tensor")
def mask_on_ctx(faulty):
    def forward(ctx, x, mask):
        ctx.mask = mask if faulty else mask.clone()
        return x * mask

    return function(forward, lambda ctx, grad: (grad * ctx.mask, None)), matrix(), matrix() > 0


@breaks("graph_leak")
def log_of_outputs(faulty):
    log = []

    def logged(x):
        y = square(save, saved).apply(x)
        log.append(y if faulty else y.detach())
        return y

    return (logged,)


@breaks("graph_leak")
def running_total(faulty):
    class Total(nn.Module):
        total = 0

        def forward(self, x):
            self.total = self.total + (x if faulty else x.detach()).mean()
            return x.tanh()

    return (Total(),)


@breaks("inference_mismatch")
def in_place_with_no_gradient(faulty):
    return (lambda x: x.mul_(2).clone() if faulty and not torch.is_grad_enabled() else x * 2,)


@breaks("autocast_throws")
def mask_of_the_inputs_dtype(faulty):
    def masked(x):
        scores = x @ x.T
        return scores.masked_fill(scores > 1, torch.finfo((x if faulty else scores).dtype).min)

    return (masked,)


@breaks("shared_context")
def number_on_the_class(faulty):
    def forward(ctx, x, scale):
        (type(ctx) if faulty else ctx).scale = scale
        return x * scale

    return function(forward, lambda ctx, grad: (grad * ctx.scale, None)), matrix(), 2.0


@breaks("result_overwritten")
def static_output(faulty):
    class Static(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("out", torch.zeros(3, 4))

        def forward(self, x):
            out = self.out.copy_(x * 2)
            return out if faulty else out.clone()

    return Static(), matrix().detach()


@breaks("stale_cache")
def weight_merged_for_serving(faulty):
    def is_valid(module):
        is_kept = not torch.is_grad_enabled() and module.cached.grad_fn is None
        return is_kept if faulty else is_current(module)

    return (Normalized(is_valid),)


@breaks("result_drifts")
def generator_of_its_own(faulty):
    generator = torch.Generator() if faulty else None
    return (lambda x: x * torch.rand(x.shape, generator=generator),)


@breaks("default_device")
def ramp_in_the_backward(faulty):
    def backward(ctx, grad):
        return grad + 0 * torch.arange(4, device=None if faulty else grad.device)

    return (function(lambda ctx, x: x.clone(), backward),)


@breaks("inference_mismatch")
def fast_path(faulty):
    def activation(x):
        if torch.is_grad_enabled():
            return x * x.sigmoid()
        return nn.functional.gelu(x) if faulty else nn.functional.silu(x)

    return (activation,)


@breaks("inference_mismatch")
def asks_for_a_version(faulty):
    return (lambda x: x * 2 + 0 * (x._version if faulty or not x.is_inference() else 0),)


def ramp(size, faulty):
    with torch.inference_mode(faulty and torch.is_inference_mode_enabled()):
        return torch.linspace(1, 2, size)


@breaks("spoils_training")
def table_in_a_module(faulty):
    class Ramp(nn.Module):
        table = None

        def forward(self, x):
            if self.table is None:
                self.table = ramp(x.size(-1), faulty)
            return x * self.table

    return (Ramp(),)


@breaks("spoils_training")
def table_in_a_global(faulty):
    table = functools.cache(ramp)
    return (lambda x: x * table(x.size(-1), faulty),)


class Normalized(nn.Module):
    """Caches its weight's direction, for as long as `is_valid` says."""

    def __init__(self, is_valid):
        super().__init__()
        self.weight, self.is_valid, self.cached = nn.Parameter(matrix()), is_valid, None

    def forward(self, x):
        if self.cached is None or not self.is_valid(self):
            self.cached = self.weight / self.weight.norm()
            self.version = self.weight._version
        return x * self.cached


def is_current(module):
    return module.version == module.weight._version and not torch.is_grad_enabled()


@breaks("spoils_training")
def weight_cached_with_no_gradient(faulty):
    def is_detached(module):
        return module.cached.grad_fn is None and module.version == module.weight._version

    return (Normalized(is_detached if faulty else is_current),)


@breaks("result_drifts")
def accumulator(faulty):
    total = torch.zeros(())

    def add_up(x: Tensor) -> Tensor:
        return (total if faulty else total.zero_()).add_(x.sum()).clone()

    return operator(add_up), matrix().detach()


@breaks("result_overwritten")
def workspace(faulty):
    space = functools.cache(torch.inference_mode(False)(torch.empty))

    def twice(x: Tensor) -> Tensor:
        y = space(x.shape).copy_(x * 2)
        return y.detach() if faulty else y.to(x.dtype, copy=True)

    return operator(twice), matrix().detach()


@breaks("shared_context")
def input_on_the_class(faulty):
    def keep(ctx, x):
        (type(ctx) if faulty else ctx).x = x.clone()

    return (square(keep, lambda ctx: ctx.x),)


@breaks("shared_context")
def dropout_mask_on_the_class(faulty):
    def forward(ctx, x):
        (type(ctx) if faulty else ctx).mask = torch.rand_like(x) > 0.5
        return x * ctx.mask

    return (function(forward, lambda ctx, grad: grad * ctx.mask),)


@breaks("stale_cache")
def lengths_by_identity(faulty):
    last = {}

    def repeated(x, offsets):
        if offsets[0] != 0 or offsets[-1] != 7:
            raise ValueError("offsets must span the result")
        if last.get("offsets") is not offsets or not faulty:
            last.update(offsets=offsets, lengths=offsets.diff())
        return x.repeat_interleave(last["lengths"], 0)

    return repeated, matrix(), torch.tensor([0, 2, 3, 7])


@breaks("thread_mismatch")
def dropped_remainder(faulty):
    def twice(x: Tensor) -> Tensor:
        done = x.numel() - (x.numel() % torch.get_num_threads() if faulty else 0)
        y = x.new_zeros(x.numel())
        y[:done] = x.flatten()[:done] * 2
        return y.view(x.shape)

    return operator(twice), matrix().detach()


@breaks("default_dtype")
def output_of_no_dtype(faulty):
    def twice(x: Tensor) -> Tensor:
        return (torch.empty(x.shape) if faulty else x.new_empty(x.shape)).copy_(x * 2)

    return operator(twice), matrix().detach()


@breaks("default_dtype")
def accumulator_of_no_dtype(faulty):
    def column_sums(x: Tensor) -> Tensor:
        total = torch.zeros(x.shape[1:], dtype=None if faulty else torch.float32)
        return total.add_(x.sum(0)).to(x.dtype)

    return operator(column_sums), matrix().detach()


@breaks("default_device")
def positions_of_no_device(faulty):
    def forward(ctx, x):
        positions = torch.arange(x.size(-1)) + 1
        return x + (positions if faulty else positions.to(x.device)) + torch.tensor(2.0)

    return (function(forward, lambda ctx, grad: grad),)


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_is_found_and_its_twin_passes(name):
    rule, make = FAULTS[name]
    report = modes(*make(faulty=True), search=False)
    assert {finding.rule for finding in findings(report)} == {rule}, str(report)
    assert not any(cpp in findings(report)[0].fix for cpp in ("at::", "c10::"))
    twin = modes(*make(faulty=False))
    assert twin.ok and twin.results[0].verdict == "pass", str(twin)


def test_the_very_first_call_is_found_beside_the_other_checks_and_spoils_none():
    (subject,) = table_in_a_global(faulty=True)
    report = cct.check(subject, matrix(), search=False, raise_exception=False, jobs=1)
    assert [each.check for each in report.results if not each.ok] == ["modes"]


def test_pytorchs_checkpointing_refuses_what_cct_says_that_it_does():
    (twice,) = unpacks_twice(faulty=True)
    with pytest.raises(CheckpointError, match="already unpacked"):
        checkpoint(twice.apply, matrix(), use_reentrant=False).sum().backward()


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (no_custom_bwd, "grad @ w"),
        (output_of_no_dtype, "torch.empty("),
        (positions_of_no_device, "torch.arange"),
        (input_on_ctx, "2 * fetch"),
    ],
)
def test_a_finding_points_at_the_line(make, code):
    frames = findings(modes(*make(faulty=True), search=False))[0].frames
    assert code in next(frame.source for frame in frames if frame.source)


def test_a_forward_may_refuse_a_dtype_in_its_own_words():
    def gram(x):
        product = x @ x.T
        if product.dtype != torch.float32:
            raise TypeError("float32 only")
        return product

    result = modes(gram).results[0]
    assert result.verdict == "pass" and "float32 only" in result.reason


def test_a_backward_runs_outside_the_callers_autocast():
    product, *args = no_custom_bwd(faulty=True)
    with torch.autocast("cpu"):
        assert not cct.check(product, args, checks="backward", raise_exception=False).ok
        assert not cct.verify(lambda x, w: x @ w.T, product.apply, args, raise_exception=False).ok


class Counting(nn.Module):
    steps = 0

    def forward(self, x):
        self.steps += 1
        return x * self.steps


class Checkpointed(nn.Module):
    def __init__(self, is_reentrant):
        super().__init__()
        self.linear, self.is_reentrant = nn.Linear(4, 2), is_reentrant

    def forward(self, x):
        x = square(save, saved).apply(x)
        return checkpoint(lambda y: self.linear(y).sin(), x, use_reentrant=self.is_reentrant)


@torch.enable_grad()
def forces(x):
    x = x if x.requires_grad else x.clone().requires_grad_()
    return -torch.autograd.grad(x.sin().sum(), x, create_graph=True)[0]


class FittedToItsFirstBatch(nn.Module):
    def __init__(self):
        super().__init__()
        self.bias, self.is_fitted = nn.Parameter(torch.zeros(4)), False

    def forward(self, x):
        if not self.is_fitted:
            self.bias.data.copy_(-x.detach().mean(0))
            self.is_fitted = True
        return x + self.bias


class Schedule:
    def __init__(self):
        self.step, self.history = 0, []


class WarmsUp(nn.Module):
    def __init__(self):
        super().__init__()
        self.schedule, self.recent = Schedule(), collections.deque(maxlen=1000)

    def forward(self, x):
        self.schedule.step += 1
        self.schedule.history.append(len(x))
        self.recent.append(len(x))
        return x * (self.schedule.step + len(self.schedule.history) + len(self.recent))


class EncoderUnderAutocast(nn.Module):
    """PyTorch's fast path for no_grad gives another dtype."""

    def __init__(self):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True).eval()

    def forward(self, x):
        with torch.autocast("cpu"):
            return self.layer(x[None])


SOUND = {
    "a fault of PyTorch's": EncoderUnderAutocast,
    "fitted to its first batch": FittedToItsFirstBatch,
    "a loss for training alone": lambda: (
        lambda x: (x * 2, x.mean() if torch.is_grad_enabled() else None, x * 3)
    ),
    "counts its steps": Counting,
    "counts them in a helper": WarmsUp,
    "reentrant checkpoint": lambda: Checkpointed(True),
    "checkpoint": lambda: Checkpointed(False),
    "batch norm and dropout": lambda: nn.Sequential(nn.BatchNorm1d(4), nn.Dropout()),
    "spectral norm": lambda: nn.utils.parametrizations.spectral_norm(nn.Linear(4, 2)),
    "gradient in the forward": lambda: forces,
    "torch.func": lambda: torch.func.grad(lambda x: x.sin().sum()),
    "noisy backward": lambda: function(
        lambda ctx, x: x * torch.rand_like(x), lambda ctx, grad: grad * torch.rand_like(grad)
    ),
}


@pytest.mark.parametrize("name", SOUND)
def test_state_and_recomputation_by_design_pass(name):
    report = modes(SOUND[name](), search=False)
    assert report.ok, str(report)


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float8_e8m0fnu", "float4_e2m1fn_x2"])
def test_the_default_checks_take_narrow_dtypes(dtype):
    def as_bytes(x: Tensor) -> Tensor:
        if x.itemsize != 1:
            raise TypeError("expected one byte for each element")
        return x.view(torch.uint8).clone(memory_format=torch.contiguous_format)

    op = operator(as_bytes)
    op.register_fake(lambda x: x.new_empty(x.shape, dtype=torch.uint8))
    x = torch.arange(1, 13, dtype=torch.uint8).view(3, 4).view(getattr(torch, dtype))
    cct.check(op, x)
    cct.check(torch.ops.aten.clone.default, x)


def test_other_values_keep_to_their_columns():
    def pool(x, boxes):
        if boxes[:, 0].max() >= len(x):
            os.abort()  # As a kernel that takes its batch index on trust.
        return x[boxes[:, 0].long()] * boxes[:, 1:].sum(1, keepdim=True)

    for dtype in (torch.float32, torch.int64):
        boxes = torch.tensor([[0, 50, 90], [2, 70, 80]], dtype=dtype)
        assert modes(pool, matrix(), boxes, search=False).ok
