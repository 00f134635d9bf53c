"""The kernels as PyTorch code that works block by block."""

import torch
from kernel_formulas import NORMS, SOFTMAXES
from kernel_plan import Operand, Plan
from torch import Tensor
from torch.nn import functional


def _view(operand: Operand) -> Tensor:
    tensor, *strides = operand
    return tensor if tuple(strides) == tensor.stride() else tensor.as_strided(tensor.shape, strides)


def _blocks(plan: Plan, x: Tensor) -> list[Tensor]:
    padded = functional.pad(x, (0, -x.shape[1] % plan.block), value=plan.padding)
    return list(padded.split(plan.block, 1)) if x.shape[1] else []


def _sum(plan: Plan, x: Tensor, terms: list[Tensor], width: int = 1) -> Tensor:
    dtype = plan.dtype if plan.flaw == "sum in half" else x.dtype
    total = x.new_zeros((len(x), width), dtype=dtype)
    for term in terms:
        total += term
    return total.to(x.dtype)


def _row_sum(plan: Plan, x: Tensor) -> Tensor:
    return _sum(plan, x, [block.sum(1, keepdim=True) for block in _blocks(plan, x)])


def _max(plan: Plan, x: Tensor) -> Tensor:
    top = x.new_full((len(x), 1), plan.floor)
    larger = torch.fmax if plan.flaw == "swallowed NaN" else torch.maximum
    for block in _blocks(plan, x):
        top = larger(top, block.amax(1, keepdim=True))
    return top


def _softmax(plan: Plan, x: Tensor) -> Tensor:
    top = x.new_full((len(x), 1), plan.floor)
    shift = total = torch.zeros_like(top)
    for block in _blocks(plan, x):
        before, top = top, torch.maximum(top, block.amax(1, keepdim=True))
        if plan.flaw == "no max-shift":
            top = torch.zeros_like(top)
        shift = top if plan.flaw == "block of -inf" else top.masked_fill(top.isinf(), 0)
        total = total * (before - shift).exp() + (block - shift).exp().sum(1, keepdim=True)
    if plan.formula == "softmax":
        return (x - shift).exp() / (total + 0 * top)  # NaN, if the maximum is infinite.
    return total.log() + shift + (0 * top if plan.flaw == "row of -inf" else 0)


def _normalize(plan: Plan, x: Tensor) -> Tensor:
    mean = _row_sum(plan, x) / plan.divisor if plan.formula == "layer_norm" else 0
    if plan.flaw == "one-pass variance":
        variance = _row_sum(plan, x * x) / plan.divisor - mean * mean
    elif plan.flaw == "padding value":
        variance = _row_sum(plan, (torch.cat([x[:, :0], *_blocks(plan, x)], 1) - mean).square())
        variance /= plan.divisor
    else:
        variance = _row_sum(plan, (x - mean).square()) / plan.divisor
    if plan.flaw == "eps outside the root":
        return (x - mean) / (variance.sqrt() + plan.eps)
    return (x - mean) * (variance + plan.eps).rsqrt()


def _compute(plan: Plan, x: Tensor, y: Tensor) -> Tensor:
    if plan.formula == "matmul":
        pairs = zip(x.split(plan.block, 1), y[: x.shape[1]].split(plan.block), strict=True)
        return _sum(plan, x, [a @ b for a, b in pairs], y.shape[1])
    y = y[: plan.rows, : plan.cols]
    if plan.formula == "add_relu":
        return torch.where(x + y > 0, x + y, 0) if plan.flaw == "swallowed NaN" else (x + y).relu()
    if plan.formula == "swiglu":
        silu = x / (1 + (-x).exp())
        if plan.flaw == "shortcut":
            silu = torch.where(x.abs() > plan.limit, x.relu(), silu)
        return silu * y
    if plan.formula in NORMS:
        return _normalize(plan, x) * y
    if plan.formula in SOFTMAXES:
        return _softmax(plan, x)
    if plan.formula == "max":
        return _max(plan, x)
    return _row_sum(plan, x) / (plan.divisor if plan.formula == "mean" else 1)


def launch(plan: Plan) -> None:
    x, y = _view(plan.x), _view(plan.y)
    if plan.formula == "gather":
        result = x[y[0, : plan.rows], : plan.cols]
    else:
        x = x[: plan.rows, : plan.cols].to(plan.wide_dtype)
        if plan.flaw == "clamp":
            x = x.clamp(-plan.limit, plan.limit)
        result = _compute(plan, x, y.to(plan.wide_dtype))
    _view(plan.out)[: len(result), : result.shape[1]] = result
