"""The host's side of a sound kernel: it refuses a call, or plans a launch in any language."""

import math
from typing import NamedTuple

import torch
from formulas import Tensors
from kernel_formulas import ELEMENTWISE, EPS, NORMS, REDUCTIONS, WITH_A_MAXIMUM
from torch import Tensor


class Operand(NamedTuple):
    """A matrix, and the strides that the kernel is told. A vector is a matrix of one row."""

    tensor: Tensor
    row_stride: int
    col_stride: int


class Plan(NamedTuple):
    formula: str
    args: Tensors  # As the caller gave them.
    shape: tuple[int, ...]  # Of the result, as is `dtype`.
    dtype: torch.dtype
    x: Operand
    y: Operand  # `x` again, for a formula with one argument.
    out: Operand
    rows: int
    cols: int
    divisor: int  # Of a mean.
    tile: int  # Rows at a time.
    block: int  # Columns at a time.
    padding: float  # What fills the last block.
    over_read: int = 0  # How far past a row's end the last block is loaded, at most.
    over_write: int = 0
    floor: float = -math.inf  # Where a running maximum starts.
    eps: float = EPS
    flaw: str = ""  # The kind of fault. Some are branches of the kernels.
    limit: float = 0  # Its cap, threshold or constant.
    place: int = 0  # The argument that it is in.

    @property
    def wide_dtype(self) -> torch.dtype:
        """What to compute in. The mean of a row far from zero needs more than float32."""
        is_centered = self.formula == "layer_norm" and self.flaw != "one-pass variance"
        return torch.float64 if is_centered or self.dtype == torch.float64 else torch.float32


def operand(matrix: Tensor) -> Operand:
    return Operand(matrix, *matrix.stride())


def as_matrix(x: Tensor) -> Tensor:
    return x if x.dim() == 2 else x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"this kernel supports only {what}")


def _step(size: int, least: int, most: int) -> int:
    """A power of two. It grows with the size, since the interpreter is slow at each step."""
    return min(max(least, (1 << (size - 1).bit_length()) // 8), most)


def _operands(formula: str, args: Tensors) -> tuple[Tensor, Tensor, tuple[int, ...]]:
    """Both as matrices, and the shape of the result."""
    x, y = args[0].resolve_neg(), args[-1].resolve_neg()
    if formula == "gather":
        _require(x.dim() == 2, "a table with two dimensions")
        _require(y.dtype in (torch.int32, torch.int64), "indices in int32 or int64")
        _require(((y >= -len(x)) & (y < len(x))).all(), "indices within the table")
        return x, y.long().reshape(1, y.numel()), (*y.shape, x.shape[1])
    _require(x.dtype == y.dtype, "arguments of one dtype")
    if formula == "matmul":
        _require(x.dim() == y.dim() == 2 and x.shape[1] == len(y), "matrices whose sizes fit")
        return x, y, (len(x), y.shape[1])
    if formula in ELEMENTWISE:
        x, y = torch.broadcast_tensors(x, y)
    _require(x.dim() > 0, "tensors with a dimension")
    _require(formula not in NORMS or y.shape == x.shape[-1:], "one weight for each column")
    return as_matrix(x), as_matrix(y), tuple(x.shape[:-1] if formula in REDUCTIONS else x.shape)


def plan_of(formula: str, args: Tensors, block: int, dtypes: tuple[torch.dtype, ...]) -> Plan:
    for arg in args:
        _require(isinstance(arg, Tensor) and arg.layout == torch.strided, "dense tensors")
        _require(arg.is_cpu and not arg.requires_grad, "CPU tensors that require no gradient")
    _require(args[0].dtype in dtypes, ", ".join(map(str, dtypes)))
    x, y, shape = _operands(formula, args)
    rows, cols = y.shape[1] if formula == "gather" else len(x), x.shape[1]
    out = torch.empty((rows, 1 if formula in REDUCTIONS else shape[-1]), dtype=x.dtype)
    return Plan(
        formula,
        args,
        shape,
        x.dtype,
        operand(x),
        operand(y),
        operand(out),
        rows,
        cols,
        divisor=cols,
        tile=_step(rows, 4, 64),
        block=_step(cols, block, 8192),
        padding=-math.inf if formula in WITH_A_MAXIMUM else 0.0,
    )
