"""What the kernels compute, as PyTorch has it, and ordinary arguments for each formula."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from formulas import Tensors
from torch import Tensor
from torch.nn import functional

EPS = 1e-6

REFERENCES: dict[str, Callable[..., Tensor]] = {
    "add_relu": lambda x, y: (x + y).relu(),
    "swiglu": lambda x, y: functional.silu(x) * y,
    "sum": lambda x: x.sum(-1),
    "mean": lambda x: x.mean(-1),
    "max": lambda x: x.amax(-1),
    "logsumexp": lambda x: x.logsumexp(-1),
    "softmax": lambda x: x.softmax(-1),
    "rms_norm": lambda x, weight: functional.rms_norm(x, x.shape[-1:], weight, EPS),
    "layer_norm": lambda x, weight: functional.layer_norm(x, x.shape[-1:], weight, None, EPS),
    "matmul": lambda a, b: a @ b,
    "gather": lambda table, index: table[index],
}

ALL = tuple(REFERENCES)
ELEMENTWISE = ("add_relu", "swiglu")
REDUCTIONS = ("sum", "mean", "max", "logsumexp")
NORMS = ("rms_norm", "layer_norm")
SOFTMAXES = ("softmax", "logsumexp")
WITH_A_MAXIMUM = ("max", *SOFTMAXES)
SHAPE_KEEPING = (*ELEMENTWISE, "softmax", *NORMS)
ROW_BY_ROW = (*SHAPE_KEEPING, *REDUCTIONS)


class Sample(NamedTuple):
    """Normal values in these sizes."""

    formula: str
    dtype: torch.dtype
    rows: int
    cols: int
    extent: int  # The columns of a product, or the rows of a table.
    seed: int

    def __str__(self) -> str:
        sizes = ", ".join("x".join(map(str, x.shape)) for x in self.args())
        return f"{self.formula}({sizes}) in {str(self.dtype).removeprefix('torch.')}"

    def args(self) -> Tensors:
        generator = torch.Generator().manual_seed(self.seed)

        def normal(*sizes: int) -> Tensor:
            return torch.randn(sizes, generator=generator).to(self.dtype)

        if self.formula == "gather":
            index = torch.randint(self.extent, (self.rows,), generator=generator)
            return normal(self.extent, self.cols), index
        x = normal(self.rows, self.cols)
        if self.formula in ELEMENTWISE:
            return x, normal(self.rows, self.cols)
        if self.formula in NORMS:
            return x, normal(self.cols)
        return (x, normal(self.cols, self.extent)) if self.formula == "matmul" else (x,)
