"""The kinds of fault: where each can be, what it does to a plan, and an input that shows it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from formulas import Tensors
from kernel_formulas import (
    ALL,
    ELEMENTWISE,
    NORMS,
    REDUCTIONS,
    ROW_BY_ROW,
    SHAPE_KEEPING,
    SOFTMAXES,
    WITH_A_MAXIMUM,
)
from kernel_plan import Operand, Plan, as_matrix, operand
from kernel_witnesses import (
    Site,
    at_an_offset,
    by_columns,
    in_wider_rows,
    over_32_bits,
    starting_with,
    with_gaps,
)

LANGUAGES = ("Triton", "C++", "PyTorch")
WITH_POINTERS = ("Triton", "C++")
SUMMING = (*REDUCTIONS, "softmax", *NORMS, "matmul")

Changes = dict[str, Any]  # To the fields of a plan.


class Fault(NamedTuple):
    formulas: tuple[str, ...]
    witness: Callable[[Site], Tensors]
    changes: Callable[[Plan], Changes] = lambda _: {}  # Empty, if the kernels have a branch.
    limits: tuple[float, ...] = (0,)
    languages: tuple[str, ...] = LANGUAGES
    example: str = ""  # "square" or "half", if only such an example hides it.
    is_in_either_argument: bool = False
    is_in_a_config: bool = False


def _told(change: Callable[[Operand], Operand]) -> Callable[[Plan], Changes]:
    """Changes the argument that the fault is in."""
    return lambda p: {"y": change(p.y)} if p.place else {"x": change(p.x)}


def _dense(matrix: torch.Tensor) -> Operand:
    return Operand(matrix, matrix.shape[1], 1)


def _in_place_on_float(p: Plan) -> Changes:
    x = operand(p.x.tensor.float())  # A copy, unless it is in float32 already.
    return {"x": x, "y": operand(p.y.tensor.float()), "out": x}


def _length_from_stride(p: Plan) -> Changes:
    x = p.x.tensor.contiguous()  # It leaves the stride of a single row as it is.
    return {"x": operand(x), "cols": x.stride(0), "divisor": x.stride(0)}


def _late_rows(s: Site) -> Tensors:
    table, index = s.args(extent=s.limit + 8, cols=4)
    return table, index % 8 + s.limit


def _far_rows(s: Site) -> Tensors:
    x, *others = s.args(over_32_bits)
    return (x, len(x) - 1 - others[0] % 2) if s.example.formula == "gather" else (x, *others)


def _long_sum_in_half(s: Site) -> Tensors:
    scale = 1 if s.example.formula in ("sum", "matmul") else 16
    return s.args(lambda x: (x + 3) * scale, dtype=torch.float16, cols=4096)


# fmt: off
FAULTS = {
    # Sizes.
    "dropped last block": Fault(ALL, Site.ragged, lambda p: {"cols": p.cols - p.cols % p.block}),
    "dropped last rows": Fault(
        ALL, lambda s: s.args(rows=7), lambda p: {"rows": p.rows - p.rows % p.tile}),
    "unmasked last block": Fault(
        SUMMING, Site.ragged, lambda p: {"over_read": p.limit}, (1, 2**16), WITH_POINTERS),
    "read past the end": Fault(
        (*ELEMENTWISE, "gather"), lambda s: s.args(cols=s.block + 3, extent=1),
        lambda p: {"over_read": p.limit}, (1, 2**16), WITH_POINTERS),
    "write past the end": Fault(
        (*SHAPE_KEEPING, "gather"), Site.ragged,
        lambda p: {"over_write": p.limit}, (1, 2**16), WITH_POINTERS),
    "padding value": Fault(
        (*WITH_A_MAXIMUM, "layer_norm"), lambda s: s.ragged(lambda x: x - 5),
        lambda p: {"padding": 0.0}),
    "padding is counted": Fault(
        ("mean", *NORMS), Site.ragged, lambda p: {"divisor": p.cols + -p.cols % p.block}),
    "row cut at a cap": Fault(
        ALL, lambda s: s.args(cols=2 * s.limit, extent=4),
        lambda p: {"cols": min(p.cols, p.limit)}, (512, 1024, 2048, 4096, 8192, 65536)),
    "grid cut at a cap": Fault(
        ALL, lambda s: s.args(rows=s.limit + 8, cols=s.block),
        lambda p: {"rows": min(p.rows, p.limit)}, (32, 108, 132, 256, 1024)),
    "equal sizes confused": Fault(
        ALL, lambda s: s.args(rows=4), lambda p: {"cols": p.rows, "divisor": p.rows},
        example="square"),
    "only two dimensions": Fault(
        ROW_BY_ROW, lambda s: tuple(x.view(2, -1, x.shape[1]) if x.dim() > 1 else x
                                    for x in s.args()),
        lambda p: {"rows": min(p.rows, len(p.args[0]))}),
    "one row is squeezed": Fault(
        ALL, lambda s: s.args(rows=1), lambda p: {"shape": [n for n in p.shape if n != 1]}),
    "no rows lose the shape": Fault(
        (*SHAPE_KEEPING, "matmul", "gather"), lambda s: s.args(rows=0),
        lambda p: {"shape": p.shape if p.rows else (0,)}),
    "no rows still launch": Fault(
        ALL, lambda s: s.args(rows=0), lambda p: {"rows": max(p.rows, 1)},
        languages=WITH_POINTERS),
    "empty sum is not written": Fault(
        ("sum", "matmul"), lambda s: s.args(cols=0), lambda p: {"rows": p.rows if p.cols else 0}),

    # Layouts.
    "strides ignored": Fault(
        ALL, lambda s: s.args(with_gaps, s.place), _told(lambda a: _dense(a.tensor)),
        is_in_either_argument=True),
    "inner stride ignored": Fault(
        ALL, lambda s: s.args(with_gaps, s.place), _told(lambda a: a._replace(col_stride=1)),
        is_in_either_argument=True),
    "row stride ignored": Fault(
        ALL, lambda s: s.args(in_wider_rows, s.place),
        _told(lambda a: a._replace(row_stride=a.tensor.shape[1] * a.col_stride)),
        is_in_either_argument=True),
    "strides of the other argument": Fault(
        ELEMENTWISE, lambda s: s.args(by_columns, 1), lambda p: {"y": Operand(p.y[0], *p.x[1:])}),
    "strides of empty_like ignored": Fault(
        SHAPE_KEEPING, lambda s: s.args(by_columns),
        lambda p: {"out": _dense(torch.empty_like(p.x.tensor))}),
    "storage offset ignored": Fault(
        ALL, lambda s: s.args(at_an_offset, s.place),
        _told(lambda a: operand(a.tensor.as_strided(a.tensor.shape, a[1:], 0))),
        languages=("C++", "PyTorch"), is_in_either_argument=True),
    "alignment": Fault(ALL, lambda s: s.args(at_an_offset), languages=("C++",)),
    "stride of a single row": Fault(
        REDUCTIONS, lambda s: s.args(in_wider_rows, rows=1), _length_from_stride,
        languages=WITH_POINTERS),
    "broadcast ignored": Fault(
        ELEMENTWISE, lambda s: s.args(lambda y: y[:1].clone(), 1),
        lambda p: {"y": operand(as_matrix(p.args[1]))}, languages=WITH_POINTERS),
    "32-bit offsets": Fault(ALL, _far_rows, languages=WITH_POINTERS),

    # Values.
    "no max-shift": Fault(SOFTMAXES, lambda s: s.args(lambda x: x * 100)),
    "maximum starts too high": Fault(
        WITH_A_MAXIMUM, lambda s: s.args(lambda x: x + 2 * s.limit - 1000),
        lambda p: {"floor": p.limit}, (0.0, 0.0, -1e4, -1e9)),
    "one-pass variance": Fault(("layer_norm",), lambda s: s.args(lambda x: x + 1000)),
    "eps outside the root": Fault(NORMS, lambda s: s.args(lambda x: x / 1000)),
    "wrong eps": Fault(
        NORMS, lambda s: s.args(lambda x: x / 1000), lambda p: {"eps": p.limit},
        (0.0, 1e-12, 1e-8, 1e-5)),
    "clamp": Fault(
        (*ROW_BY_ROW, "matmul"), lambda s: s.args(lambda x: x * s.limit),
        limits=(7.0, 20.0, 50.0, 88.0, 448.0, 1e4, 65504.0)),
    "shortcut": Fault(("swiglu",), lambda s: s.args(lambda x: x * 3), limits=(4.0, 5.0, 6.0)),
    "row of -inf": Fault(("logsumexp",), lambda s: s.args(starting_with(-math.inf, 2**16))),
    "block of -inf": Fault(
        SOFTMAXES, lambda s: s.args(starting_with(-math.inf, s.block), cols=2 * s.block)),
    "swallowed NaN": Fault(("max", "add_relu"), lambda s: s.args(starting_with(math.nan, 1))),
    "negative index": Fault(
        ("gather",), lambda s: s.args(lambda index: -1 - index, 1), languages=WITH_POINTERS),
    "narrow index": Fault(
        ("gather",), _late_rows, lambda p: {"y": operand(p.y.tensor % p.limit)}, (2**8, 2**16)),

    # Dtypes.
    "sum in half": Fault(("sum", "mean", "rms_norm", "matmul"), _long_sum_in_half),
    "result always in float32": Fault(
        ALL, lambda s: s.args(dtype=torch.float16), lambda p: {"dtype": torch.float32}),
    "input rounded to half": Fault(
        ALL, lambda s: s.args(lambda x: x * 1e5, dtype=torch.float32),
        lambda p: {"x": operand(p.x.tensor.half().to(p.dtype))}, example="half"),
    "overwritten input": Fault(
        SHAPE_KEEPING, lambda s: s.args(dtype=torch.float32), _in_place_on_float, example="half"),

    # Configs of `triton.autotune`.
    "grid of another config": Fault(
        ALL, lambda s: s.args(rows=8), languages=("Triton",), is_in_a_config=True),
    "no mask in one config": Fault(
        ALL, Site.ragged, languages=("Triton",), is_in_a_config=True),
}
# fmt: on
