"""Draws sound kernels, and mutants whose example hides a fault that a witness shows."""

import dataclasses
import random

import kernel_pytorch
import kernel_triton
import torch
from kernel_faults import FAULTS
from kernel_formulas import ALL, REFERENCES, Sample
from kernel_plan import Plan, plan_of
from kernel_witnesses import Site, Verdict, by_assert_close, by_the_truth
from mutants import DTYPES
from torch import Tensor

DRAWS_FOR_A_KIND = 40


def _launch_cpp(p: Plan) -> None:
    tensors, strides = (p.x.tensor, p.y.tensor, p.out.tensor), [*p.x[1:], *p.y[1:], *p.out[1:]]
    sizes = [p.rows, p.cols, p.divisor, p.block, p.over_read, p.over_write]
    numbers = [p.padding, p.floor, p.eps, p.limit]
    torch.ops.scored.run_kernel(p.formula, p.flaw, *tensors, strides, sizes, numbers)


@dataclasses.dataclass(frozen=True)
class Kernel:
    """A candidate for `cct.verify`. It is sound if it has no `kind` of fault."""

    language: str
    formula: str
    block: int
    winner: int | None  # The config that autotuning picks, if it has configs.
    kind: str = ""
    limit: float = 0
    place: int = 0

    def __str__(self) -> str:
        words = [self.kind, self.language, f"block={self.block}"]
        words += ["tuned"] * (self.winner is not None) + [f"limit={self.limit}"] * bool(self.limit)
        return ", ".join(filter(None, words + ["second argument"] * self.place))

    def __call__(self, *args: Tensor) -> Tensor:
        # Triton's interpreter rounds to bfloat16 in the wrong way.
        dtypes = tuple(kernel_triton.DTYPES) if self.language == "Triton" else DTYPES
        plan = plan_of(self.formula, args, self.block, dtypes)
        if self.kind:
            plan = plan._replace(flaw=self.kind, limit=self.limit, place=self.place)
            plan = plan._replace(**FAULTS[self.kind].changes(plan))
        if self.language == "Triton":
            kernel_triton.launch(plan, self.winner)
        elif self.language == "C++":
            _launch_cpp(plan)
        else:
            kernel_pytorch.launch(plan)
        return plan.out.tensor.reshape(plan.shape).to(plan.dtype)

    @property
    def twin(self) -> "Kernel":
        return Kernel(self.language, self.formula, self.block, self.winner)


def draw_sound(
    dice: random.Random, language: str, formulas: tuple[str, ...] = ALL, example: str = ""
) -> tuple[Kernel, Sample]:
    formula = dice.choice(formulas)
    dtype = torch.float16 if example == "half" or dice.random() < 0.15 else torch.float32
    rows, cols = dice.choice((4, 8)), dice.choice((32, 64, 128, 256))
    if example == "square":
        rows = cols = dice.choice((16, 32))
    sample = Sample(formula, dtype, rows, cols, dice.choice((16, 32, 64)), dice.getrandbits(32))
    block = dice.choice([each for each in (16, 32, 64, 128) if cols / 4 <= each <= cols])
    winner = 0 if language == "Triton" and dice.random() < 0.2 else None
    return Kernel(language, formula, block, winner), sample


def draw_unproven(dice: random.Random, language: str, kind: str) -> tuple[Kernel, Sample]:
    fault = FAULTS[kind]
    sound, example = draw_sound(dice, language, fault.formulas, fault.example)
    place = dice.randrange(len(example.args())) if fault.is_in_either_argument else 0
    winner = 0 if fault.is_in_a_config else sound.winner
    limit = dice.choice(fault.limits)
    return Kernel(language, sound.formula, sound.block, winner, kind, limit, place), example


def is_hidden(mutant: Kernel, example: Sample) -> bool:
    judges = (by_assert_close, by_the_truth)
    reference = REFERENCES[mutant.formula]
    return all(judge(reference, mutant, example.args()) == Verdict.RIGHT for judge in judges)


def is_shown(mutant: Kernel, example: Sample) -> bool:
    fault, reference = FAULTS[mutant.kind], REFERENCES[mutant.formula]
    witness = fault.witness(Site(example, mutant.block, mutant.limit, mutant.place))
    if fault.is_in_a_config:
        mutant = dataclasses.replace(mutant, winner=len(kernel_triton.TUNED_TILES) - 1)
    return (
        by_the_truth(reference, mutant, witness) == Verdict.WRONG
        and by_the_truth(reference, mutant.twin, witness, share=1 / 4) == Verdict.RIGHT
    )


def draw_mutant(dice: random.Random, language: str) -> tuple[Kernel, Sample]:
    kind = dice.choice([kind for kind, fault in FAULTS.items() if language in fault.languages])
    for _ in range(DRAWS_FOR_A_KIND):
        mutant, example = draw_unproven(dice, language, kind)
        if is_hidden(mutant, example) and is_shown(mutant, example):
            return mutant, example
    raise RuntimeError(f"no mutant in {language} both hides and shows the fault '{kind}'")
