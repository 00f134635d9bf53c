"""Gives cct a mutant as an operator, a Function, a module, a closure, C++ code or a candidate."""

from typing import Any

import torch
from formulas import FORMULAS
from mutants import Mutant
from torch import Tensor

import cct

# The operators compute what this one does. A reproducer finds them by importing this module.
_planted: list[Mutant] = []


class Kernel(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        ctx.save_for_backward(*inputs)
        return _planted[0].forward(*inputs)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        return _planted[0].backward(grad, *ctx.saved_tensors)


class Layer(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(weight.detach())

    def forward(self, *inputs: Tensor) -> Tensor:
        return Kernel.apply(*inputs, self.weight)


def _define(name: str, count: int) -> None:
    schema = f"({', '.join(f'Tensor x{i}' for i in range(count))}) -> Tensor"

    def kernel(*tensors: Any) -> Any:
        return _planted[0].forward(*tensors)

    op = torch.library.custom_op(f"mutated::{name}", kernel, mutates_args=(), schema=schema)
    op.register_fake(lambda *t: FORMULAS[name].reference(*t).contiguous())
    op.register_autograd(
        Kernel.backward, setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs)
    )


for _name, _formula in FORMULAS.items():
    _define(_name, len(_formula.sizes))


def plant(mutant: Mutant) -> None:
    _planted[:] = [mutant]
    accepted = None if mutant.takes_any_dtype else mutant.dtype
    torch.ops.scored.plant(*mutant.fault, accepted)


def judge(mutant: Mutant, **options: Any) -> cct.Report:
    plant(mutant)
    *others, last = inputs = mutant.inputs
    options.update(raise_exception=False, search=False)
    if mutant.form == "verify":
        return cct.verify(mutant.formula.reference, Kernel, inputs, **options)
    captured = {"weight": last}
    subject, args = {
        "operator": (f"mutated::{mutant.name}", inputs),
        "c++": (f"scored::{mutant.name}", inputs),
        "function": (Kernel, inputs),
        "module": (Layer(last), others),
        "closure": (lambda *t: Kernel.apply(*t, captured["weight"]), others),
    }[mutant.form]
    return cct.check(subject, args, **options)
