"""Times the first and later checks of a small operator: `one_operator.py cct` or `... torch`."""

import importlib
import json
import statistics
import sys
import time
from typing import Any

import torch

WARM_CALLS = 15


def times_sine(x: Any, weight: Any) -> Any:
    return x.sin() * weight


def backward(ctx: Any, grad: Any) -> tuple[Any, Any]:
    x, weight = ctx.saved_tensors
    return grad * x.cos() * weight, grad * x.sin()


def with_cct(op: Any, args: tuple[Any, ...]) -> None:
    importlib.import_module("cct").check(op, args, search=False)


def with_torch(op: Any, args: tuple[Any, ...]) -> None:
    torch.library.opcheck(op, args)
    torch.autograd.gradcheck(op, args)
    torch.autograd.gradgradcheck(op, args)


def main() -> None:
    schema = "(Tensor x, Tensor weight) -> Tensor"
    op = torch.library.custom_op("bench::times_sine", times_sine, mutates_args=(), schema=schema)
    op.register_fake(times_sine)
    op.register_autograd(
        backward, setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs)
    )
    args = tuple(torch.randn(3, 4, dtype=torch.float64, requires_grad=True) for _ in range(2))
    check = {"cct": with_cct, "torch": with_torch}[sys.argv[1]]
    seconds = []
    for _ in range(1 + WARM_CALLS):
        start = time.perf_counter()
        check(op, args)
        seconds.append(time.perf_counter() - start)
    print(json.dumps([seconds[0], statistics.median(seconds[1:])]))


if __name__ == "__main__":
    main()
