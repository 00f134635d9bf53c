"""Triton kernels in the interpreter, with no GPU."""

import os

import pytest
import torch

os.environ["TRITON_INTERPRET"] = "1"

import triton
import triton.language as tl

import cct
from cct import _isolation
from support import findings


@triton.jit
def double_kernel(x, y, n, BLOCK: tl.constexpr, MASKS: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at, mask=at < n if MASKS else None)
    tl.store(y + at, values * 2, mask=at < n)


@triton.jit
def row_sum_kernel(x, y, stride, n, BLOCK: tl.constexpr, WIDE: tl.constexpr):
    row = tl.program_id(0).to(tl.int64) if WIDE else tl.program_id(0)
    at = tl.arange(0, BLOCK)
    values = tl.load(x + row * stride + at, mask=at < n, other=0).to(tl.float32)
    tl.store(y + row, tl.sum(values))


def double(x, *, masks=True, kernel=double_kernel):
    x = x.contiguous()
    y, n = torch.empty_like(x), x.numel()
    kernel[(triton.cdiv(n, 128),)](x, y, n, 128, masks)
    return y


def row_sum(x, *, wide=True, cap=2**20):
    if x.dim() != 2 or not x.numel():
        raise ValueError("expected a matrix with elements")
    x = x if x.stride(1) == 1 else x.contiguous()
    y, block = x.new_empty(len(x)), min(triton.next_power_of_2(x.size(1)), cap)
    row_sum_kernel[(len(x),)](x, y, x.stride(0), x.size(1), block, wide)
    return y


def example():
    torch.manual_seed(0)
    return torch.randn(4, 64)


def verify(reference, candidate):
    return cct.verify(reference, candidate, example(), raise_exception=False)


def test_sound_kernels_pass():
    assert verify(lambda x: x * 2, double).ok
    assert verify(lambda x: x.sum(1), row_sum).ok


@pytest.mark.parametrize(
    ("reference", "faulty", "rule", "line"),
    [
        (lambda x: x * 2, lambda x: double(x, masks=False), "out_of_bounds", "values = tl.load("),
        (lambda x: x.sum(1), lambda x: row_sum(x, cap=512), "value_mismatch", "tl.store(y + row"),
        (lambda x: x.sum(1), lambda x: row_sum(x, wide=False), "offset_overflow", "tl.store(y +"),
    ],
)
def test_a_finding_names_the_kernels_line(reference, faulty, rule, line):
    finding = findings(verify(reference, faulty))[0]
    assert finding.rule == rule
    assert finding.frames[0].source.startswith(line)


def test_a_size_that_does_not_compile_is_no_refusal():
    def unpadded(x):
        x = x.contiguous().view(-1, x.size(-1))
        y = x.new_empty(len(x))
        row_sum_kernel[(len(x),)](x, y, x.size(1), x.size(1), x.size(1), True)
        return y

    (finding, *_) = findings(verify(lambda x: x.sum(1), unpadded))
    assert finding.rule == "candidate_throws"
    assert finding.frames[0].source == "at = tl.arange(0, BLOCK)"


@pytest.mark.parametrize("last_masks", [True, False])
def test_each_config_is_tried(last_masks):
    configs = [triton.Config({"BLOCK": block, "MASKS": True}) for block in (64, 128)]
    configs.append(triton.Config({"BLOCK": 256, "MASKS": last_masks}))
    tuned = triton.autotune(configs, key=["n"])(double_kernel)

    def candidate(x):
        x = x.contiguous()
        y, n = torch.empty_like(x), x.numel()
        tuned[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](x, y, n)
        return y

    report = verify(lambda x: x * 2, candidate)
    assert report.ok == last_masks
    assert ("takes configs[2]" in str(report)) != last_masks


@pytest.mark.parametrize("factor", [2, 3])
def test_a_triton_op_gets_every_check(factor):
    @torch.library.triton_op(f"interpreted::double_{factor}", mutates_args=())
    def op(x: torch.Tensor) -> torch.Tensor:
        return double(x, kernel=torch.library.wrap_triton(double_kernel))

    op.register_autograd(lambda ctx, grad: grad * factor)
    report = cct.check(op, example().requires_grad_(), raise_exception=False)
    assert report.headline == ("" if factor == 2 else "gradient_mismatch [wrong]")
    assert {result.verdict for result in report.results if result.check == "meta"} == {"pass"}


def test_a_kernel_is_sent_to_a_clean_process(monkeypatch, recwarn):
    monkeypatch.setattr(_isolation, "_can_fork", lambda *_: False)
    assert verify(lambda x: x * 2, lambda x: double(x, masks=False)).headline.startswith("out_of")
    assert not [each for each in recwarn if "your own process" in str(each.message)]


@triton.jit
def double_in_place_kernel(grad, copy, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    values = tl.load(grad + at, mask=at < n) * 2
    tl.store(grad + at, values, mask=at < n)
    tl.store(copy + at, values, mask=at < n)


def test_an_overwritten_grad_output_names_its_store():
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x * 2

        @staticmethod
        def backward(ctx, grad):
            copy = torch.empty_like(grad)
            double_in_place_kernel[(1,)](grad, copy, grad.numel(), 256)
            return copy

    x = example().requires_grad_()
    report = cct.verify(lambda x: x * 2, Double.apply, x, search=False, raise_exception=False)
    assert "backward_overwrites" in str(report) and "tl.store(grad + at" in str(report)
