"""Times the default search and its checks on small Python operators, on one core."""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch

import cct

Gradients = tuple[Any, ...]


class Operator(NamedTuple):
    forward: Callable[..., Any]
    backward: Callable[..., Gradients]  # Takes the gradient, and then the inputs.
    sizes: list[tuple[int, ...]]


def softmax_gradient(grad: Any, x: Any) -> Gradients:
    p = x.softmax(-1)
    return (p * (grad - (grad * p).sum(-1, keepdim=True)),)


def inverse_rms(x: Any) -> Any:
    return (x.square().mean(-1, keepdim=True) + 1e-6).rsqrt()


def rms_norm_gradient(grad: Any, x: Any) -> Gradients:
    r = inverse_rms(x)
    return (r * grad - x * r**3 * (grad * x).mean(-1, keepdim=True),)


def swiglu_gradient(grad: Any, a: Any, b: Any) -> Gradients:
    s = a.sigmoid()
    of_a, of_b = grad * b * s * (1 + a * (1 - s)), grad * a * s
    return of_a.sum_to_size(a.shape), of_b.sum_to_size(b.shape)


def times_sine_gradient(grad: Any, x: Any, w: Any) -> Gradients:
    return (grad * x.cos() * w).sum_to_size(x.shape), (grad * x.sin()).sum_to_size(w.shape)


def attention(q: Any, k: Any, v: Any) -> Any:
    if not q.shape == k.shape == v.shape or q.dim() != 4:
        raise ValueError("q, k and v must be 4-D and alike")
    return (q @ k.mT).softmax(-1) @ v


def attention_gradient(grad: Any, q: Any, k: Any, v: Any) -> Gradients:
    scores = q @ k.mT
    (of_scores,) = softmax_gradient(grad @ v.mT, scores)
    return of_scores @ k, of_scores.mT @ q, scores.softmax(-1).mT @ grad


ROWS = (4, 64)
OPERATORS = {
    "square": Operator(lambda x: x * x, lambda grad, x: (2 * grad * x,), [ROWS]),
    "relu": Operator(torch.relu, lambda grad, x: (grad * (x > 0),), [ROWS]),
    "softmax": Operator(lambda x: x.softmax(-1), softmax_gradient, [ROWS]),
    "rms_norm": Operator(lambda x: x * inverse_rms(x), rms_norm_gradient, [ROWS]),
    "times_sine": Operator(lambda x, w: x.sin() * w, times_sine_gradient, [ROWS, ROWS]),
    "swiglu": Operator(lambda a, b: a * a.sigmoid() * b, swiglu_gradient, [ROWS, ROWS]),
    "matmul": Operator(torch.mm, lambda grad, a, b: (grad @ b.mH, a.mH @ grad), [ROWS, (64, 8)]),
    "attention": Operator(attention, attention_gradient, [(1, 2, 8, 4)] * 3),
}


def define(name: str, operator: Operator) -> Any:
    def kernel(*tensors: Any) -> Any:
        return operator.forward(*tensors).contiguous()

    formals = ", ".join(f"Tensor x{i}" for i in range(len(operator.sizes)))
    schema = f"({formals}) -> Tensor"
    op = torch.library.custom_op(f"bench::{name}", kernel, mutates_args=(), schema=schema)
    op.register_fake(kernel)
    op.register_autograd(
        lambda ctx, grad: operator.backward(grad, *ctx.saved_tensors),
        setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
    )
    return op


def seconds_of(run: Callable[..., object], *args: Any, **options: Any) -> float:
    start = time.perf_counter()
    run(*args, raise_exception=False, **options)
    return time.perf_counter() - start


def main() -> None:
    """Writes the seconds of each way to check each operator to the file that is named."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    torch.manual_seed(0)
    torch.set_num_threads(1)
    seconds = {}
    for name, operator in OPERATORS.items():
        op = define(name, operator)
        args = tuple(torch.randn(sizes, requires_grad=True) for sizes in operator.sizes)
        seconds_of(cct.verify, operator.forward, op, args, search=False)  # For the imports.
        seconds[name] = {
            "cct.check with no example": seconds_of(cct.check, op),
            "cct.check from an example": seconds_of(cct.check, op, args),
            "cct.verify from an example": seconds_of(cct.verify, operator.forward, op, args),
        }
    Path(sys.argv[1]).write_text(json.dumps(seconds))


if __name__ == "__main__":
    main()
