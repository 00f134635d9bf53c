"""The search that an example starts: each fault is found, and its mended twin passes."""

import json
import os
import re

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import cct
from support import findings


def rows(*sizes, grad=False):
    torch.manual_seed(0)
    return torch.randn(*(sizes or (4, 64)), requires_grad=grad)


def verify(reference, candidate, *args, **options):
    return cct.verify(reference, candidate, args or rows(), raise_exception=False, **options)


def function(forward, backward):
    class Formula(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return forward(x)

        @staticmethod
        def backward(ctx, grad):
            return backward(grad, *ctx.saved_tensors)

    return Formula


def pointer_to(x, count):
    """What a kernel sees: `count` elements from the start of x, with no check of bounds."""
    import ctypes

    memory = (ctypes.c_char * (count * x.element_size())).from_address(x.data_ptr())
    return torch.frombuffer(memory, dtype=x.dtype)


def row_sum(x):
    return x.sum(-1)


def variance(x):
    return x.var(-1, correction=0)


def safe_softmax(x):
    return x.softmax(-1).masked_fill(x.isneginf().all(-1, keepdim=True), 0)


def padded_max(x, pad):
    return F.pad(x, (0, -x.size(-1) % 32), value=pad).amax(-1)


def rms_kernel(x, wide):
    values = x.float() if wide else x
    scale = (values.square().mean(-1, keepdim=True) + 1e-6).rsqrt()
    return torch.empty_like(x).copy_(values * scale)


def by_row_stride(x):
    x = x.contiguous()
    return x.as_strided((len(x), min(x.stride(0), x.size(1))), (x.size(1), 1)).sum(-1)


# The reference, a faulty candidate, its twin, and what the finding says has changed.
FORWARD_FAULTS = {
    "tail": (row_sum, lambda x: x[..., : x.size(-1) // 16 * 16].sum(-1), row_sum, "x is [4, 1]"),
    "cap": (row_sum, lambda x: x[..., :2048].sum(-1), lambda x: x.flip(-1).sum(-1), "[4, 2049]"),
    "one row": (row_sum, lambda x: x.sum(-1, keepdim=True).squeeze(), row_sum, "x is [1, 64]"),
    "no rows": (torch.sin, lambda x: x.sin() if len(x) else x[:, 0], torch.sin, "x is [0, 64]"),
    "batch": (row_sum, lambda x: x.sum(min(x.dim() - 1, 1)), row_sum, "64] and not [4, 64]"),
    "idle stride": (row_sum, by_row_stride, row_sum, "strided by 0"),
    "negative": (
        lambda x: x.amax(-1),
        lambda x: x.amax(-1).clamp(min=0) if x.size(-1) == 65 else x.amax(-1),
        lambda x: padded_max(x, -torch.inf),
        "x is all negative",
    ),
    "shifted": (
        variance,
        lambda x: (x.float().square().mean(-1) - x.float().mean(-1).square()).to(x.dtype),
        lambda x: (x - x.mean(-1, keepdim=True)).abs().square().mean(-1),
        "x is shifted",
    ),
    "tiny": (
        lambda x: x / (x.abs().amax(-1, keepdim=True) + 1e-8),
        lambda x: x / (x.abs().amax(-1, keepdim=True) + 1e-7),
        lambda x: x * (x.abs().amax(-1, keepdim=True) + 1e-8).reciprocal(),
        "x is scaled down",
    ),
    "masked row": (safe_softmax, lambda x: x.softmax(-1), safe_softmax, "row of -inf"),
    "threshold": (torch.relu, F.relu6, lambda x: x.clamp(min=0), "x is scaled to reach"),
    "half": (
        lambda x: rms_kernel(x, wide=True),
        lambda x: rms_kernel(x, wide=x.dtype != torch.float16),
        lambda x: rms_kernel(x.flip(-1), wide=True).flip(-1),
        "x is float16",
    ),
    "complex": (lambda x: x * x.conj(), lambda x: x * x, lambda x: x.conj() * x, "x is complex64"),
}


@pytest.mark.parametrize("name", FORWARD_FAULTS)
def test_a_fault_that_the_example_hides_is_found_and_its_twin_passes(name):
    reference, faulty, mended, change = FORWARD_FAULTS[name]

    def named(x):
        return reference(x)

    assert verify(named, faulty, search=False).ok
    report = verify(named, faulty)
    assert report.results[0].ok, "the example's own result comes first"
    assert change in str(report)
    assert verify(named, mended).ok


def test_equal_sizes_change_together_and_apart():
    def confused(a, b):
        return a[:, : len(a)] @ b[: len(a)]

    assert verify(torch.mm, lambda a, b: (b.T @ a.T).T, rows(8, 8), rows(8, 8) + 1).ok
    assert not verify(torch.mm, confused, rows(8, 8), rows(8, 8) + 1).ok


def test_each_argument_is_strided_on_its_own():
    def add(x, y):
        if x.stride() != y.stride():  # It reads y by x's strides.
            y = y.new_empty_strided(y.shape, y.stride()).fill_(0) if x.shape == y.shape else y
        return x + y

    text = str(verify(torch.add, add, rows(), -rows()))
    assert re.search(r"Unlike in the example, arg[01] is (sliced|expanded|transposed):", text)


def test_flags_and_numbers_change_too():
    def reference(x, causal, scale):
        return (x.tril() if causal else x) * scale

    args = rows(), True, 2.0
    assert verify(reference, lambda x, causal, scale: reference(x * scale, causal, 1), *args).ok
    assert "causal is false" in str(verify(reference, lambda x, _, scale: x.tril() * scale, *args))
    assert "scale is 1.0" in str(verify(reference, lambda x, c, _: reference(x, c, 2), *args))


def test_parameters_are_drawn_again():
    class Forgetful(nn.LayerNorm):
        def forward(self, x):
            return F.layer_norm(x, (64,), self.weight, self.bias - self.bias.detach())

    assert verify(nn.LayerNorm(64), Forgetful(64), search=False).ok
    assert "the parameters are drawn again" in str(verify(nn.LayerNorm(64), Forgetful(64)))


def test_parameters_that_only_one_side_has_stay_as_they_are():
    class Folded(nn.Module):
        def __init__(self, linear):
            super().__init__()
            self.twice = linear.weight.detach() * 2

        def forward(self, x):
            return x @ self.twice.T / 2

    linear = nn.Linear(64, 8, bias=False)
    assert verify(linear, Folded(linear), level="forward").ok


def test_a_large_example_is_scaled_down():
    report = verify(row_sum, lambda x: x[..., : x.size(-1) // 16 * 16].sum(-1), rows(2048, 1024))
    assert report.results[0].ok and not report.ok


def test_refusals_are_summed_up_and_accidents_are_findings():
    def picky(x):
        if x.size(-1) % 16:
            raise ValueError("rows must be whole blocks")
        return x.sum(-1)

    report = verify(row_sum, picky)
    assert report.ok
    assert "the candidate refuses" in str(report) and "rows must be whole blocks" in str(report)
    divides = verify(row_sum, lambda x: x.sum(-1) * (len(x) // len(x)))
    assert divides.headline == "candidate_throws [wrong]"


def test_a_swallowed_nan_is_fragile():
    def swallows(x):
        return torch.where(x > 0, x, 0)

    assert verify(torch.relu, swallows).headline == "swallowed_nan [fragile]"
    assert verify(torch.relu, swallows, fail_on="wrong").ok


def test_a_nan_that_pytorchs_attention_swallows_is_named_and_passes():
    q, k, v = rows(3, 1, 1, 4, 8)
    q[0, 0, 0, 0] = float("nan")
    report = verify(attention, F.scaled_dot_product_attention, q, k, v, search=False)
    assert report.ok
    if F.scaled_dot_product_attention(q, k, v).isfinite().all():
        assert "has a fault (swallowed_nan)" in str(report)
    assert not verify(attention, lambda *x: attention(*x).nan_to_num(), q, k, v, search=False).ok


def test_a_candidate_may_stay_finite_where_the_reference_overflows():
    def naive(x):
        return (1 + x.exp()).log()

    assert verify(naive, lambda x: F.softplus(x, threshold=80)).ok
    assert not verify(F.softplus, naive).ok


def test_a_chosen_tolerance_grows_with_the_values():
    def coarse(x):
        return x.bfloat16().to(x.dtype).sum(-1)

    assert verify(row_sum, coarse, allclose="0:0.5").ok
    assert not verify(row_sum, lambda x: coarse(x[..., :64]), allclose="0:0.5").ok


def test_a_backward_gets_other_layouts_and_may_not_overwrite_them():
    def by_memory(grad, x):
        return 2 * grad.as_strided(grad.shape, grad.contiguous().stride())

    ignores = function(lambda x: x * 2, by_memory)
    assert "grad_output is transposed" in str(verify(lambda x: x * 2, ignores, rows(grad=True)))
    overwrites = function(lambda x: x * 2, lambda grad, x: grad.data.mul_(2))
    report = verify(lambda x: x * 2, overwrites, rows(grad=True), search=False)
    assert report.headline == "backward_overwrites [wrong]"


def test_a_write_that_no_version_counter_sees_is_found():
    def overwrites(x):
        y = x.sin()
        x.numpy()[0] = 0
        return y

    assert "The candidate overwrites it" in str(verify(torch.sin, overwrites, search=False))


@pytest.mark.parametrize("is_faulty", [True, False])
def test_an_overrun_fails_with_a_reference_and_without(is_faulty):
    def twice(x: Tensor) -> Tensor:
        x = x.contiguous()
        count = -(-x.numel() // 4) * 4 if is_faulty else x.numel()
        y = torch.empty_like(x)
        if count:
            pointer_to(y, count).copy_(pointer_to(x, count) * 2)
        return y

    op = torch.library.custom_op(f"searched::twice_{is_faulty}", twice, mutates_args=())
    op.register_fake(lambda x: x.new_empty(x.shape))
    rule = "out_of_bounds [wrong]" if is_faulty else ""
    assert verify(lambda x: x * 2, op).headline == rule
    assert cct.check(op, rows(), raise_exception=False).headline == rule
    alone = cct.check(op, rows(3, 3), checks="schema", search=False, raise_exception=False)
    assert alone.headline == rule
    assert cct.check(op, raise_exception=False).ok != is_faulty


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_offsets_past_two_to_the_31(dtype):
    def take(table, indices):
        starts = indices.to(dtype) * table.size(1)
        return table.reshape(-1)[starts[:, None] + torch.arange(table.size(1))]

    def first_column(x):
        if x.dim() != 2 or not x.numel():
            raise ValueError("expected a matrix")
        flat = x.as_strided(((len(x) - 1) * x.stride(0) + 1,), (1,))
        return flat[torch.arange(len(x), dtype=dtype) * x.stride(0)]

    expected = "offset_overflow [wrong]" if dtype == torch.int32 else ""
    args = rows(16, 8), torch.tensor([3, 0, 11])
    assert verify(lambda table, indices: table[indices], take, *args).headline == expected
    assert cct.check(take, args, checks="layout", raise_exception=False).headline == expected
    assert verify(lambda x: x[:, 0], first_column).headline == expected
    assert verify(lambda x: x[:, 0], first_column, search=False).ok


def test_an_example_in_vast_memory_is_not_copied_whole():
    far = torch.empty(2**31 + 4).as_strided((3, 4), (2**30, 1)).copy_(rows(3, 4))
    assert verify(row_sum, lambda x: x.flip(-1).sum(-1), far, memory=1024).ok


def test_check_crosses_a_threshold_that_the_example_does_not():
    faulty = function(lambda x: x.clamp(max=6), lambda grad, x: grad)
    mended = function(lambda x: x.clamp(max=6), lambda grad, x: grad * (x <= 6))
    assert cct.check(faulty, rows(3, 4, grad=True), search=False).ok
    report = cct.check(faulty, rows(3, 4, grad=True), raise_exception=False)
    assert report.headline == "gradient_mismatch [wrong]" and "scaled to reach" in str(report)
    assert cct.check(mended, rows(3, 4, grad=True)).ok


@pytest.mark.parametrize("cap", [6, 50, 448])
def test_a_cap_is_crossed_from_an_example_and_from_a_schema(cap):
    def capped(x: Tensor) -> Tensor:
        return x.clamp(-cap, cap)

    for name, ok, backward in [
        ("leaky", False, lambda grad, x: grad * 1),
        ("masked", True, lambda grad, x: grad * (x.abs() <= cap)),
    ]:
        op = torch.library.custom_op(f"searched::{name}{cap}", capped, mutates_args=())
        op.register_autograd(
            lambda ctx, grad, backward=backward: backward(grad, *ctx.saved_tensors),
            setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
        )
        for subject, args in [(op, None), (function(capped, backward), rows(3, 4))]:
            assert cct.check(subject, args, checks="gradcheck", raise_exception=False).ok == ok


def test_a_formula_gets_a_row_of_zeros():
    def norm(x):
        return x.norm(dim=-1, keepdim=True)

    faulty = function(norm, lambda grad, x: grad * x / norm(x))
    mended = function(norm, lambda grad, x: grad * x / norm(x).where(norm(x) > 0, 1))
    options = {"checks": "gradcheck", "gradcheck_order": 1, "raise_exception": False}
    assert "zeros" in str(cct.check(faulty, rows(3, 4), **options))
    assert cct.check(mended, rows(3, 4), **options).ok


@pytest.mark.parametrize(
    ("forward", "backward", "neutral"),
    [
        (lambda x, n: x * n, lambda grad, n: grad * n, 1.0),
        (lambda x, n: x.flip(n), lambda grad, n: grad.flip(n), -1),
    ],
)
def test_a_number_that_hides_a_term_changes_whatever_its_name(forward, backward, neutral):
    def formula(forgets):
        class Formula(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x, n):
                ctx.n = neutral if forgets else n
                return forward(x, n)

            @staticmethod
            def backward(ctx, grad):
                return backward(grad, ctx.n), None

        return Formula

    for forgets in (True, False):
        report = cct.check(formula(forgets), (rows(3, 4), neutral), raise_exception=False)
        assert report.ok != forgets


def test_an_operator_that_returns_its_input_has_not_refused_the_call():
    for name, at_zero in [("same", lambda x: x), ("copied", torch.clone)]:

        def shift(x: Tensor, n: int) -> Tensor:
            return x.roll(n) if n else at_zero(x)  # noqa: B023

        op = torch.library.custom_op(f"searched::{name}", shift, mutates_args=())
        assert cct.check(op, checks="operator", raise_exception=False).ok == (name == "copied")
        example = (rows(3, 4), 2)
        is_alike = verify(lambda x, n: x.roll(n // 2), lambda x, n, op=op: op(x, n // 2), *example)
        assert is_alike.ok == (name == "copied")


def test_an_infinite_query_is_no_mask():
    torch.manual_seed(0)
    example = [torch.randn(1, 2, 4, 8) for _ in range(3)]

    def in_float32(*tensors):
        q, k, v = (tensor.float() for tensor in tensors)
        return ((q @ k.mT / q.shape[-1] ** 0.5).softmax(-1) @ v).to(tensors[0].dtype)

    report = verify(torch.nn.functional.scaled_dot_product_attention, in_float32, *example)
    assert report.ok, str(report)


def test_check_takes_a_reference_for_an_operator_and_for_a_callable():
    def scaled(x: Tensor, factor: float = 2.0) -> Tensor:
        return (x[..., :100].sum(-1) * factor).contiguous()

    op = torch.library.custom_op("searched::scaled", scaled, mutates_args=())
    op.register_fake(scaled)
    for subject, args in [(op, rows()), (op, None), (scaled, rows())]:
        assert cct.check(subject, args, reference=scaled).ok
        report = cct.check(subject, args, reference=lambda x: x.sum(-1) * 2, raise_exception=False)
        assert {finding.rule for finding in findings(report, "reference")} == {"value_mismatch"}


def test_what_was_expected_of_the_example_under_compiled_still_holds(tmp_path):
    known = tmp_path / "known.jsonl"
    line = {
        "op": "sin",
        "check": "compiled",
        "rule": "value_mismatch",
        "case": "sin",
        "reason": "x",
    }
    known.write_text(json.dumps(line))
    assert verify(torch.sin, torch.cos, expect=known).ok
    assert verify(torch.sin, torch.sin, expect=known).headline == "unexpected_pass"


def test_a_compiled_candidate_gets_other_values_and_no_more_compilations(tmp_path):
    def relu(x):
        return torch.relu(x)

    def compilations(target, **options):
        log = tmp_path / "log"
        log.write_text("")

        def backend(graph, inputs):
            log.write_text(log.read_text() + "x")
            for node in graph.graph.nodes:
                node.target = target if node.target is torch.relu else node.target
            graph.recompile()
            return graph.forward

        report = verify(relu, torch.compile(relu, backend=backend), **options)
        return report.ok, len(log.read_text())

    assert compilations(torch.relu) == compilations(torch.relu, search=False) == (True, 2)
    assert compilations(F.relu6, search=False)[0] and not compilations(F.relu6)[0]


def attention(q, k, v):
    return (q @ k.mT / q.size(-1) ** 0.5).softmax(-1) @ v


def normalized(x):
    centered = x - x.mean(-1, keepdim=True)
    return centered * (centered.square().mean(-1, keepdim=True) + 1e-5).rsqrt()


def routed(x):
    weights, experts = x.softmax(-1).topk(2)
    return weights / weights.sum(-1, keepdim=True), experts


def routed_first(x):
    logits, experts = x.topk(2)
    return logits.softmax(-1), experts


# They part on ties, on -inf where it is no mask, or in the cancellation of large numbers.
SOUND_PAIRS = {
    "max": (lambda x: x.max(-1).values, lambda x: x.amax(-1), [(4, 64)]),
    "topk": (
        lambda x: tuple(x.topk(3)),
        lambda x: tuple(each[..., :3] for each in x.sort(descending=True)),
        [(4, 64)],
    ),
    "router": (routed, routed_first, [(8, 16)]),
    "average": (lambda a, b: a * 0.9 + b * 0.1, lambda a, b: a.lerp(b, 0.1), [(4, 8)] * 2),
    "layer norm": (normalized, lambda x: F.layer_norm(x, x.shape[-1:]), [(32, 256)]),
    "by hand": (F.scaled_dot_product_attention, attention, [(2, 2, 16, 8)] * 3),
    "attention": (attention, F.scaled_dot_product_attention, [(2, 2, 6, 8)] * 3),
}


@pytest.mark.parametrize("name", SOUND_PAIRS)
def test_what_only_extremes_tell_apart_is_no_fault(name):
    reference, candidate, sizes = SOUND_PAIRS[name]
    torch.manual_seed(0)
    cct.verify(reference, candidate, [torch.randn(each, requires_grad=True) for each in sizes])


def test_the_residue_of_flash_attention_under_autocast_is_no_fault():
    torch.manual_seed(0)
    args = [torch.randn(1, 2, 32, 32, requires_grad=True) for _ in "qkv"]
    with torch.autocast("cpu"):
        cct.verify(attention, F.scaled_dot_product_attention, args)


@pytest.mark.parametrize("cap, ok", [(30, True), (float("inf"), False)])
def test_a_steady_error_in_a_half_precision_gradient_is_no_residue(cap, ok):
    def capped(x):
        if x.dtype != torch.bfloat16:
            raise TypeError("bfloat16 only")
        return x.clamp(max=30)

    candidate = function(capped, lambda grad, x: grad * (x <= cap))
    assert verify(lambda x: x.clamp(max=30), candidate, rows().bfloat16().requires_grad_()).ok == ok


def test_where_minus_infinity_is_a_mask_it_is_an_answer_too():
    def shifted(x):
        peak = x.amax(-1, keepdim=True)
        return ((x - peak).exp().sum(-1, keepdim=True).log() + peak).squeeze(-1)

    assert "row of -inf" in str(verify(lambda x: x.logsumexp(-1), shifted))


def test_a_flag_that_is_left_at_its_default_is_tried():
    def reference(x, causal=False):
        return x.tril() if causal else x.clone()

    assert "causal is true" in str(verify(reference, lambda x, causal=False: x.clone()))


def test_masks_and_indices_change():
    mask, targets = torch.ones(4, 64, dtype=torch.bool), torch.tensor([3, 0, 11, 5])
    assert not verify(torch.mul, lambda x, mask: x * mask[:1], rows(), mask).ok
    assert not verify(F.nll_loss, lambda x, y: F.nll_loss(x, y.byte().long()), rows(), targets).ok
    assert not verify(lambda x: x.argmax(-1), lambda x: x.argmax(-1).short().long()).ok


@pytest.mark.parametrize("floor", [-1e9, -float("inf")])
def test_a_number_in_place_of_minus_infinity_is_undercut(floor):
    def softmax(x):
        powers = (x.float() - x.amax(-1, keepdim=True).float().clamp(min=floor)).exp()
        return (powers / powers.sum(-1, keepdim=True)).to(x.dtype)

    report = verify(lambda x: x.softmax(-1), softmax, rows())
    assert report.ok == (floor < -1e38), str(report)


def test_a_loss_that_cancels_far_below_zero_is_spared():
    def loss(x):
        return x.logsumexp(-1) - x[..., -1]

    assert verify(lambda x: -x.log_softmax(-1)[..., -1], loss, rows()).ok


def test_a_reference_that_underflows_is_no_fault_in_the_wider_run():
    torch.manual_seed(0)
    x = torch.randn(8, 2000).bfloat16().requires_grad_()
    report = verify(lambda x: x.softmax(-1).log(), lambda x: x.log_softmax(-1), x)
    assert report.ok, str(report)


@pytest.mark.parametrize("least, ok", [(0, True), (-16, False), (None, True)])
def test_a_kernel_that_checks_its_indices_is_held_to_those_that_it_lets_through(least, ok):
    def take(table, indices):
        if least is not None and not ((least <= indices) & (indices < len(table))).all():
            raise IndexError("out of range")
        return table[indices.clamp(0, len(table) - 1)]

    args = rows(16, 8), torch.tensor([3, 0, 11])
    assert verify(lambda table, indices: table[indices], take, *args).ok == ok


def test_a_call_on_which_the_reference_overruns_or_dies_is_no_sample():
    def reference(x):
        x = x.clone(memory_format=torch.contiguous_format)
        y = torch.empty_like(x)
        if not x.numel():
            os.abort()
        count = -(-x.numel() // 64) * 64
        pointer_to(y, count).copy_(pointer_to(x, count).flip(0))
        return y

    assert verify(reference, lambda x: x.flatten().flip(0).view(x.shape)).ok


def test_a_refusal_of_far_offsets_is_told():
    def twice(x):
        if x.dim() == 2 and x.stride(0) * len(x) >= 2**31:
            raise ValueError("offsets must fit in 32 bits")
        return x * 2

    report = verify(lambda x: x * 2, twice)
    assert report.ok and "offsets must fit in 32 bits" in str(report)


def test_the_search_keeps_the_strides_that_a_tag_asks_for():
    def twice(x: Tensor) -> Tensor:
        return (x.as_strided((x.numel(),), (1,)) * 2).view(x.shape)

    tags = (torch.Tag.needs_contiguous_strides,)
    op = torch.library.custom_op("searched::contiguous", twice, mutates_args=(), tags=tags)
    op.register_fake(lambda x: x.new_empty(x.shape))
    cct.check(op, rows(), reference=lambda x: x * 2)
    assert not verify(lambda x: x * 2, twice).ok
