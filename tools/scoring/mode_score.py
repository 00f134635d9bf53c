"""Scores the check `modes`, on a mutant for each of its rules in turn."""

import concurrent.futures
import random
from typing import NamedTuple

import torch
from formulas import FORMULAS
from mode_mutants import RULES, Layer

import cct

LEAST_SHARE_CAUGHT = 0.99
# By dtype, the least error that is wrong beyond doubt. Autocast rounds to bfloat16.
ERRORS = {torch.float32: 0.002, torch.float64: 0.002, torch.bfloat16: 0.125}
# Autocast leaves the other dtypes alone.
ONLY_IN_FLOAT32 = ("autocast_throws", "autocast_mismatch")


class Outcome(NamedTuple):
    rule: str  # Empty for a sound subject.
    label: str
    is_red: bool  # For a mutant, only by its own rule.
    report: str


def _try(trial: tuple[str, str]) -> Outcome:
    seed, rule = trial
    dice = random.Random(seed)
    name, formula = dice.choice(list(FORMULAS.items()))
    dtype = torch.float32 if rule in ONLY_IN_FLOAT32 else dice.choice(list(ERRORS))
    error = ERRORS[torch.bfloat16 if rule in ONLY_IN_FLOAT32 else dtype] * dice.choice((1, 2, 8))
    sizes = {"r": dice.randint(3, 33), "c": dice.randint(5, 64)}
    torch.manual_seed(dice.getrandbits(32))
    inputs = [torch.randn([sizes[letter] for letter in each]) for each in formula.sizes]
    inputs = [(x.abs() + 0.1 if formula.is_positive else x).to(dtype) for x in inputs]
    gain = torch.rand_like(formula.forward(*inputs)) + 0.5

    layer = Layer(formula, rule, error)
    args = gain, *(x.requires_grad_() for x in inputs)
    report = cct.check(layer, args, checks="modes", search=False, raise_exception=False)
    rules = {finding.rule for result in report.results for finding in result.findings}
    label = f"{seed} {name}{list(inputs[0].shape)} in {dtype}: {rule or 'sound'}"
    return Outcome(rule, label, rule in rules if rule else not report.ok, str(report))


def try_modes(
    pool: concurrent.futures.Executor, seed: int, mutants: int, sound: int, is_verbose: bool
) -> bool:
    trials = [(f"{seed}m{i}", RULES[i % len(RULES)]) for i in range(mutants)]
    outcomes = list(pool.map(_try, trials + [(f"{seed}s{i}", "") for i in range(sound)]))
    missed = [each for each in outcomes if each.rule and not each.is_red]
    alarms = [each for each in outcomes if not each.rule and each.is_red]
    for what, wrong in (("false alarm", alarms), ("missed", missed)):
        for each in wrong:
            print(f"{what}: {each.label}", *[each.report] * is_verbose, sep="\n")
    for rule in RULES:
        own = [each.is_red for each in outcomes if each.rule == rule]
        print(f"{rule:24}{sum(own):>4} of {len(own)}")
    share_caught = 1 - len(missed) / max(mutants, 1)
    print(f"\n{share_caught:.2%} of {mutants} mutants are caught.")
    print(f"{len(alarms)} of {sound} sound subjects fail.")
    return not alarms and share_caught >= LEAST_SHARE_CAUGHT
