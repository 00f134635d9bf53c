"""Scores `cct.verify` on forward faults that its one example hides, beside ordinary unit tests."""

import concurrent.futures
import random
import time
from typing import NamedTuple

from kernel_faults import FAULTS, LANGUAGES
from kernel_formulas import REFERENCES, Sample
from kernel_mutants import Kernel, draw_mutant, draw_sound
from kernel_witnesses import Verdict, by_assert_close

import cct

LEAST_SHARE_CAUGHT = 0.98
SCALES = (1, 3, 0.01, -1)


class Outcome(NamedTuple):
    kernel: Kernel
    label: str
    is_red: bool  # For a mutant, only by a finding.
    report: str
    seconds: float
    telling_scales: tuple[float, ...]  # Those at which `assert_close` tells it from its twin.


def _tells(mutant: Kernel, example: Sample, scale: float) -> bool:
    reference = REFERENCES[mutant.formula]
    args = tuple(x * scale if x.is_floating_point() else x for x in example.args())
    return (
        by_assert_close(reference, mutant, args) != Verdict.RIGHT
        and by_assert_close(reference, mutant.twin, args) == Verdict.RIGHT
    )


def _try(trial: tuple[int, str, int]) -> Outcome:
    seed, family, number = trial
    name = f"{seed}{family}{number}"
    draw = draw_mutant if family == "m" else draw_sound
    kernel, example = draw(random.Random(name), LANGUAGES[number % len(LANGUAGES)])
    scales = tuple(scale for scale in SCALES if kernel.kind and _tells(kernel, example, scale))
    start = time.monotonic()
    report = cct.verify(REFERENCES[kernel.formula], kernel, example.args(), raise_exception=False)
    seconds = time.monotonic() - start
    has_finding = any(result.findings for result in report.results if not result.ok)
    is_red = has_finding if kernel.kind else not report.ok
    return Outcome(kernel, f"{name} {example}: {kernel}", is_red, str(report), seconds, scales)


def _print_row(name: str, mutants: list[Outcome]) -> None:
    if not mutants:
        return
    caught = (
        sum(each.is_red for each in mutants),
        sum(1 in each.telling_scales for each in mutants),
        sum(bool(each.telling_scales) for each in mutants),
    )
    shares = "".join(f"{count / len(mutants):>14.1%}" for count in caught)
    print(f"{name:32}{len(mutants):>8}{shares}")


def _summarize(sound: list[Outcome], mutants: list[Outcome], is_verbose: bool) -> bool:
    alarms = [each for each in sound if each.is_red]
    missed = [each for each in mutants if not each.is_red]
    for what, outcomes in (("false alarm", alarms), ("missed", missed)):
        for each in outcomes:
            print(f"{what}: {each.label}", *[each.report] * is_verbose, sep="\n")

    print(f"\n{'':54}{'by assert_close on':>28}")
    print(f"{'':32}{'mutants':>8}{'by cct':>14}{'the example':>14}{'and 3 more':>14}")
    for kind in FAULTS:
        _print_row(kind, [each for each in mutants if each.kernel.kind == kind])
    print()
    for language in LANGUAGES:
        _print_row(language, [each for each in mutants if each.kernel.language == language])
    _print_row("all", mutants)

    share_caught = 1 - len(missed) / max(len(mutants), 1)
    print(f"\n{share_caught:.2%} of {len(mutants)} mutants are caught.")
    print(f"{len(alarms)} of {len(sound)} sound kernels fail.")
    for what, outcomes in (("mutant", mutants), ("sound kernel", sound)):
        if seconds := [each.seconds for each in outcomes]:
            mean = sum(seconds) / len(seconds)
            print(f"A {what} takes {mean:.1f} s on average, and {max(seconds):.1f} s at most.")
    return not alarms and share_caught >= LEAST_SHARE_CAUGHT


def try_kernels(
    pool: concurrent.futures.Executor, seed: int, mutants: int, sound: int, is_verbose: bool
) -> bool:
    of_sound = pool.map(_try, [(seed, "s", number) for number in range(sound)])
    of_mutants = pool.map(_try, [(seed, "m", number) for number in range(mutants)])
    return _summarize(list(of_sound), list(of_mutants), is_verbose)
