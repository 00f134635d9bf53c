"""PyTorch's opcheck, gradcheck and gradgradcheck on one case, timed."""

import time
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

import calls

CHECKS = ("opcheck", "gradcheck", "gradgradcheck", "fast_gradcheck", "fast_gradgradcheck")


def widened(value: Any) -> Any:
    if not isinstance(value, torch.Tensor) or not (value.is_floating_point() or value.is_complex()):
        return value
    wide = value.detach().to(torch.complex128 if value.is_complex() else torch.float64)
    return wide.requires_grad_(value.requires_grad)


def prepare(name: str, case: calls.Json) -> Callable[[], Any] | None:
    """The check, ready to run, or None if it does not apply. Throws if the plain call does."""
    call = calls.decode(case, gradients=True)
    if name == "opcheck":
        calls.decode(case, gradients=False).run()
        return lambda: torch.library.opcheck(call.op, tuple(call.args), call.kwargs)

    leaves, structure = tree_flatten((call.args, call.kwargs))
    leaves = [widened(leaf) for leaf in leaves]
    places = [i for i, leaf in enumerate(leaves) if getattr(leaf, "requires_grad", False)]

    def function(*variables: Any) -> tuple[Any, ...]:
        given = dict(zip(places, variables, strict=True))
        args, kwargs = tree_unflatten([given.get(i, x) for i, x in enumerate(leaves)], structure)
        outputs = tree_leaves(call.function()(*args, **kwargs))
        return tuple(output for output in outputs if getattr(output, "requires_grad", False))

    variables = tuple(leaves[i] for i in places)
    if not function(*variables):
        return None
    check = getattr(torch.autograd, name.removeprefix("fast_"))
    return lambda: check(function, variables, fast_mode=name.startswith("fast_"))


def time_check(name: str, case: calls.Json) -> tuple[str, float]:
    try:
        check = prepare(name, case)
    except (RuntimeError, IndexError, TypeError, ValueError):
        check = None
    if check is None:
        return "not_applicable", 0
    start = time.perf_counter()
    try:
        check()
    except Exception:
        return "failed", time.perf_counter() - start
    return "pass", time.perf_counter() - start
