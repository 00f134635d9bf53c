"""The kernels in Triton, for its interpreter. Each program takes a tile of rows."""

# mypy: disable-error-code="untyped-decorator"

import functools
import itertools
import os
from typing import Any

import torch
from kernel_plan import Plan

os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it on import.

import triton
import triton.language as tl

TUNED_TILES = (8, 16, 4)  # The rows of each config. A fault is in the last.
DTYPES = {torch.float16: tl.float16, torch.float32: tl.float32, torch.float64: tl.float64}


@triton.jit
def _load(source: Any, col: Any) -> Any:
    starts, stride, is_live, end, padding, limit, wide, flaw = source
    is_inside = is_live & (col < end)
    x = tl.load(starts + col * stride, is_inside, 0).to(wide)
    if flaw == "clamp":
        x = tl.where(x > limit, limit, tl.where(x < -limit, -limit, x))
    return tl.where(is_inside, x, padding)


@triton.jit
def _maximum(source: Any, lanes: Any, cols: Any, top: Any, FLAW: tl.constexpr) -> Any:
    for start in range(0, cols, lanes.numel):
        x = _load(source, start + lanes)
        top = tl.maximum(top, tl.max(x, 1, keep_dims=True), tl.PropagateNan.ALL)
        if FLAW != "swallowed NaN":  # tl.max swallows it.
            top += tl.sum(tl.where(x == x, 0, x), 1, keep_dims=True)
    return top


@triton.jit
def _exponentials(source: Any, lanes: Any, cols: Any, top: Any, FLAW: tl.constexpr) -> Any:
    total = tl.zeros_like(top)
    shift = total
    for start in range(0, cols, lanes.numel):
        x = _load(source, start + lanes)
        before = top
        top = shift if FLAW == "no max-shift" else tl.maximum(top, tl.max(x, 1, keep_dims=True))
        shift = top if FLAW == "block of -inf" else tl.where(tl.abs(top) == float("inf"), 0, top)
        total = total * tl.exp(before - shift) + tl.sum(tl.exp(x - shift), 1, keep_dims=True)
    return top, shift, total


@triton.jit
def _sum(source: Any, lanes: Any, cols: Any, total: Any, mean: Any = None, end: Any = None) -> Any:
    """Of the values or, up to `end`, of their squares about `mean`."""
    for start in range(0, cols, lanes.numel):
        x = _load(source, start + lanes)
        if mean is not None:
            x = tl.where(start + lanes < end, (x - mean) * (x - mean), 0)
        total = (total + tl.sum(x, 1, keep_dims=True)).to(total.dtype)
    return total


# fmt: off
@triton.jit
def _kernel(
    x: Any, x_row: Any, x_col: Any, y: Any, y_row: Any, y_col: Any,
    out: Any, out_row: Any, out_col: Any,
    rows: Any, cols: tl.constexpr,  # Under a recent NumPy, Triton 3.4 loops only to a constexpr.
    divisor: Any, height: Any, width: Any, padding: Any, floor: Any, eps: Any, limit: Any,
    FORMULA: tl.constexpr, FLAW: tl.constexpr, WIDE: tl.constexpr,
    OVER_READ: tl.constexpr, OVER_WRITE: tl.constexpr,
    TILE: tl.constexpr, BLOCK: tl.constexpr, WIDTH_BLOCK: tl.constexpr,
) -> None:
    # fmt: on
    row = (tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]).to(tl.int64)
    lanes = tl.arange(0, BLOCK)[None, :].to(tl.int64)
    is_live = row < rows
    end = cols + OVER_READ
    x_index = tl.load(y + row * y_col, is_live, 0) if FORMULA == "gather" else row
    if FLAW != "negative index":
        x_index = tl.where(x_index < 0, x_index + height, x_index)
    if FLAW == "32-bit offsets":
        x_index = x_index.to(tl.int32)
    xs = (x + x_index * x_row, x_col, is_live, end, padding, limit, WIDE, FLAW)
    y_index = 0 * row if FORMULA in ("rms_norm", "layer_norm") else row
    ys = (y + y_index * y_row, y_col, is_live, end, padding, limit, WIDE, FLAW)
    out += row * out_row
    zero = tl.full((TILE, 1), 0, x.dtype.element_ty if FLAW == "sum in half" else WIDE)
    lowest = tl.full((TILE, 1), floor, WIDE)

    if FORMULA == "matmul":
        n = tl.program_id(1) * WIDTH_BLOCK + tl.arange(0, WIDTH_BLOCK)[None, :].to(tl.int64)
        total = tl.full((TILE, WIDTH_BLOCK), 0, zero.dtype)
        for start in range(0, cols, BLOCK):
            k = start + tl.arange(0, BLOCK)[:, None].to(tl.int64)
            b = tl.load(y + k * y_row + n * y_col, (k < end) & (n < width), 0).to(WIDE)
            product = tl.dot(_load(xs, start + lanes), b, input_precision="ieee", out_dtype=WIDE)
            total = (total + product).to(zero.dtype)
        tl.store(out + n * out_col, total, is_live & (n < width))
        return
    if FORMULA in ("sum", "mean"):
        total = _sum(xs, lanes, cols, zero).to(WIDE)
        tl.store(out, total / divisor if FORMULA == "mean" else total, is_live)
        return
    if FORMULA == "max":
        tl.store(out, _maximum(xs, lanes, cols, lowest, FLAW), is_live)
        return
    if FORMULA in ("softmax", "logsumexp"):
        top, shift, total = _exponentials(xs, lanes, cols, lowest, FLAW)
        if FORMULA == "softmax" or FLAW == "row of -inf":
            total += 0 * top  # NaN, if the maximum is infinite.
        if FORMULA == "logsumexp":
            tl.store(out, tl.log(total) + shift, is_live)
            return
    if FORMULA in ("rms_norm", "layer_norm"):
        mean = _sum(xs, lanes, cols, zero) / divisor if FORMULA == "layer_norm" else zero
        if FLAW == "one-pass variance":
            variance = _sum(xs, lanes, cols, zero, zero, end) / divisor - mean * mean
        else:
            counted = cols + BLOCK if FLAW == "padding value" else end
            variance = _sum(xs, lanes, cols, zero, mean, counted).to(WIDE) / divisor
        if FLAW == "eps outside the root":
            deviation = tl.sqrt(variance) + eps
        else:
            deviation = tl.sqrt(variance + eps)

    for start in range(0, cols, BLOCK):
        col = start + lanes
        a = _load(xs, col)
        if FORMULA == "add_relu":
            a += _load(ys, col)
            a = tl.where(a > 0, a, 0) if FLAW == "swallowed NaN" else tl.where(a < 0, 0, a)
        elif FORMULA == "swiglu":
            silu = a / (1 + tl.exp(-a))
            if FLAW == "shortcut":
                silu = tl.where(tl.abs(a) > limit, tl.maximum(a, 0), silu)
            a = silu * _load(ys, col)
        elif FORMULA == "softmax":
            a = tl.exp(a - shift) / total
        elif FORMULA != "gather":
            a = (a - mean) / deviation * _load(ys, col)
        tl.store(out + col * out_col, a, is_live & (col < cols + OVER_WRITE))


@functools.cache
def _tuned(winner: int, over_reads: tuple[int, ...]) -> Any:
    """The interpreter cannot time a kernel, so the config at `winner` is said to be fastest."""
    pairs = zip(TUNED_TILES, over_reads, strict=True)
    configs = [triton.Config({"TILE": tile, "OVER_READ": over}) for tile, over in pairs]
    times = itertools.cycle([[1.0 + (place != winner)] * 3 for place in range(len(configs))])
    return triton.autotune(configs, ["cols"], do_bench=lambda *_, **__: next(times))(_kernel)


def launch(plan: Plan, winner: int | None) -> None:
    """Under `triton.autotune`, unless `winner` is None."""
    height, width = len(plan.x.tensor), plan.out.tensor.shape[1]
    width_block = min(max(16, triton.next_power_of_2(width) // 2), 128)

    def grid(meta: dict[str, Any]) -> tuple[int, int]:
        tile = TUNED_TILES[0] if plan.flaw == "grid of another config" else meta["TILE"]
        across = triton.cdiv(width, width_block) if plan.formula == "matmul" else 1
        return triton.cdiv(plan.rows, tile), across

    if winner is None:
        kernel, options = _kernel, {"TILE": plan.tile, "OVER_READ": plan.over_read}
    else:
        in_last = 2**16 if plan.flaw == "no mask in one config" else plan.over_read
        kernel, options = _tuned(winner, (plan.over_read, plan.over_read, in_last)), {}
    kernel[grid](
        *(*plan.x, *plan.y, *plan.out),
        *(plan.rows, plan.cols, plan.divisor, height, width),
        *(plan.padding, plan.floor, plan.eps, plan.limit),
        FORMULA=plan.formula,
        FLAW=plan.flaw,
        WIDE=DTYPES[plan.wide_dtype],
        OVER_WRITE=plan.over_write,
        BLOCK=plan.block,
        WIDTH_BLOCK=width_block,
        **options,
    )
