"""A subject in one form and dtype, with or without a fault, and how wrong that makes it."""

import dataclasses
import random
from typing import NamedTuple

import torch
from formulas import FORMULAS, Formula, Tensors
from torch import Tensor

DTYPES = (torch.float64, torch.float32, torch.float16, torch.bfloat16)
FORMS = ("operator", "function", "module", "closure", "c++", "verify", "verify")
IN_CPP = ("square", "silu", "softmax")
KINDS = ("gain", "bias", "row", "tail", "element", "noise")
GRADES = (1 / 32, 1 / 8, 1 / 2, 1.25, 1.25, 2, 2, 3, 3, 6, 6)  # Of `least_wrong`.


def least_wrong(dtype: torch.dtype) -> float:
    """A row that is off by this share is wrong: 32 roundings, and twice gradcheck's tolerance."""
    return float(max(16 * torch.finfo(dtype).eps, 2e-3))


class Fault(NamedTuple):
    """The value at `site`, "output" or "gradient", becomes `value * gain + bias`. The sites
    "exception" and "crash" end the backward."""

    site: str = ""
    gain: Tensor = torch.ones(())
    bias: Tensor = torch.zeros(())
    only_in: torch.dtype | None = None


@dataclasses.dataclass
class Mutant:
    name: str
    form: str
    dtype: torch.dtype
    inputs: Tensors
    takes_any_dtype: bool
    is_fused: bool  # It computes in float32 at least, and rounds once.
    place: int  # The input whose gradient a fault may be in.
    fault: Fault = dataclasses.field(default_factory=Fault)
    kind: str = "sound"

    @property
    def formula(self) -> Formula:
        return FORMULAS[self.name]

    def __str__(self) -> str:
        words = [self.name, self.form, str(self.dtype).removeprefix("torch.")]
        words += ["x".join(map(str, self.inputs[0].shape)), f"std={self.inputs[0].std():.2g}"]
        words += ["fused"] * self.is_fused + ["one dtype"] * (not self.takes_any_dtype)
        words += [self.kind, self.fault.site] + ["in that dtype"] * bool(self.fault.only_in)
        return " ".join(filter(None, words))

    def forward(self, *inputs: Tensor) -> Tensor:
        if not self.takes_any_dtype and inputs[0].dtype != self.dtype:
            raise RuntimeError(f"expected {self.dtype}")
        with torch.autocast("cpu", enabled=False):  # As a kernel is, which autocast cannot enter.
            output = self.formula.forward(*map(self._inside, inputs)).to(inputs[0].dtype)
        return self._spoiled(output, "output").contiguous()

    def backward(self, grad: Tensor, *inputs: Tensor) -> Tensors:
        found = self.formula.backward(*map(self._inside, (grad, *inputs)))
        gradients = [each.to(grad.dtype) for each in found]
        gradients[self.place] = self._spoiled(gradients[self.place], "gradient")
        return tuple(gradients)

    def error(self) -> float:
        """The largest share that a row is off by, against the reference in double precision."""
        wide = [x.detach().double().requires_grad_() for x in self.inputs]
        truth = self.formula.reference(*wide)
        grad = torch.randn(truth.shape, generator=torch.Generator().manual_seed(0)).to(self.dtype)
        with torch.no_grad():
            found = self.forward(*self.inputs)
            gradient = self.backward(grad, *self.inputs)[self.place]
        true_gradient = torch.autograd.grad(truth, wide[self.place], grad.double())[0]
        return max(_row_error(found, truth.detach()), _row_error(gradient, true_gradient))

    def _inside(self, x: Tensor) -> Tensor:
        return x.to(torch.promote_types(x.dtype, torch.float32)) if self.is_fused else x

    def _spoiled(self, value: Tensor, site: str) -> Tensor:
        fault = self.fault
        if fault.only_in not in (None, value.dtype):
            return value
        if site == "gradient" and fault.site == "exception":
            raise RuntimeError("the backward is broken")
        if site == "gradient" and fault.site == "crash":
            torch.ops.scored.plant("crash", fault.gain, fault.bias, None, None)
            with torch.enable_grad():
                torch.ops.scored.square(torch.ones(1, requires_grad=True)).backward()
        return (value * fault.gain + fault.bias).to(value.dtype) if fault.site == site else value


def _row_error(found: Tensor, truth: Tensor) -> float:
    """A row that is nearly zero goes by the others."""
    sizes = truth.norm(dim=-1)
    return float(((found - truth).norm(dim=-1) / sizes.clamp_min(sizes.median())).max())


def sound_subject(dice: random.Random) -> Mutant:
    form, dtype = dice.choice(FORMS), dice.choice(DTYPES)
    name = dice.choice(IN_CPP if form == "c++" else sorted(FORMULAS))
    formula = FORMULAS[name]
    lengths = {"r": dice.choice((3, 8, 33)), "c": dice.choice((5, 16, 64))}
    generator = torch.Generator().manual_seed(dice.getrandbits(32))
    deviation = dice.choice((0.1, 1, 1, 2))

    def tensor(letters: str) -> Tensor:
        x = torch.randn([lengths[letter] for letter in letters], generator=generator) * deviation
        return (x.exp() if formula.is_positive else x).to(dtype).requires_grad_()

    inputs = tuple(map(tensor, formula.sizes))
    is_fused = form != "c++" and dice.random() < 0.5
    return Mutant(name, form, dtype, inputs, dice.random() < 0.6, is_fused, len(inputs) - 1)


def _affine(kind: str, value: Tensor, size: float, dice: random.Random) -> tuple[Tensor, Tensor]:
    gain, bias = torch.ones_like(value), torch.zeros_like(value)
    row = dice.randrange(len(value))
    if kind == "gain":
        gain += size
    elif kind == "bias":
        bias += size * value.square().mean().sqrt()
    elif kind == "row":
        gain[row if value.dim() > 1 else ...] += size
    elif kind == "tail":
        gain[-1] = 0
    elif kind == "element":
        gain.view(-1)[dice.randrange(value.numel())] += size * value.shape[-1] ** 0.5
    else:
        generator = torch.Generator().manual_seed(dice.getrandbits(32))
        gain += size * torch.randn(value.shape, generator=generator)
    return gain, bias


def mutant_of(sound: Mutant, dice: random.Random) -> Mutant:
    if dice.random() < 0.02:
        kind = dice.choice(("exception", "crash"))
        return dataclasses.replace(sound, kind=kind, fault=Fault(kind))
    only_in = sound.dtype if sound.takes_any_dtype and dice.random() < 0.4 else None
    # With no reference, only another dtype can show that an output is wrong.
    has_oracle = sound.form == "verify" or (only_in is not None and only_in != torch.float64)
    site = "output" if has_oracle and dice.random() < 0.5 else "gradient"
    with torch.no_grad():
        wide = [x.double() for x in sound.inputs]
        value = sound.formula.reference(*wide)
        if site == "gradient":
            grad = torch.arange(value.numel()).view(value.shape).double().sin()
            value = sound.formula.backward(grad, *wide)[sound.place]
    kind = dice.choice(KINDS)
    size = dice.choice(GRADES) * least_wrong(sound.dtype) * dice.choice((-1, 1))
    gain, bias = _affine(kind, value.contiguous(), size, dice)
    return dataclasses.replace(sound, kind=kind, fault=Fault(site, gain, bias, only_in))
