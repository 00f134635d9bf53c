"""Tests cct by mutation. docs/accuracy.md has the method."""

import argparse
import collections
import concurrent.futures
import importlib.util
import itertools
import multiprocessing
import os
import random
import runpy
import sys
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

import forms
import torch
from mode_score import try_modes
from mutants import DTYPES, Mutant, least_wrong, mutant_of, sound_subject
from networks import NETWORKS
from stock_modules import PRECISIONS, check_stock_module, left_out_modules, stock_modules

import cct

LEAST_SHARE_CAUGHT = 0.99
RULES = {"gradient_mismatch", "precision_mismatch", "value_mismatch"}
RULES_OF_KINDS = {"exception": {"error", "candidate_throws"}, "crash": {"crash"}}


class Outcome(NamedTuple):
    label: str
    dtype: str
    is_checked: bool  # By `cct.check`, and not against a reference.
    error: float
    is_wrong: bool
    is_red: bool  # For a mutant, only by a rule that names its fault.
    script: bool | None = None  # Whether its reproducer tells it from its original.
    report: str = ""


def silence() -> None:
    """cct names each reproducer that it writes."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def raises(script: Path, mutant: Mutant) -> bool:
    if (child := os.fork()) == 0:
        try:
            forms.plant(mutant)
            runpy.run_path(str(script))
        except BaseException:
            os._exit(1)
        os._exit(0)
    return os.waitpid(child, 0)[1] != 0


def try_sound(seed: str) -> Outcome:
    sound = sound_subject(random.Random(seed))
    report = forms.judge(sound, in_process=True)
    is_checked = sound.form != "verify"
    label = f"{seed} {sound}"
    return Outcome(label, str(sound.dtype), is_checked, 0, False, not report.ok, None, str(report))


def draw_mutant(seed: str) -> tuple[Mutant, Mutant, float, bool]:
    dice = random.Random(seed)
    sound = sound_subject(dice)
    mutant = mutant_of(sound, dice)
    if mutant.kind in RULES_OF_KINDS:
        return sound, mutant, 1, True
    error = mutant.error()
    return sound, mutant, error, error >= max(least_wrong(mutant.dtype), 4 * sound.error())


def try_mutant(seed: str) -> Outcome:
    sound, mutant, error, is_wrong = draw_mutant(seed)
    rules = RULES_OF_KINDS.get(mutant.kind, RULES)
    has_script = is_wrong and mutant.form in ("operator", "c++")
    with tempfile.TemporaryDirectory() as folder:
        repro = folder if has_script else None
        report = forms.judge(mutant, in_process=mutant.kind != "crash", repro=repro)
        is_red = any(f.rule in rules for result in report.results for f in result.findings)
        works = None
        if has_script and is_red:
            scripts = list(Path(folder).glob("*.gradcheck.py"))
            works = bool(scripts) and all(
                raises(script, mutant) and not raises(script, sound) for script in scripts
            )
    label = f"{seed} {mutant}, off by {error:.2g}"
    is_checked = mutant.form != "verify"
    return Outcome(
        label, str(mutant.dtype), is_checked, error, is_wrong, is_red, works, str(report)
    )


def seeds_of_mutants(seed: int, wanted: int) -> list[str]:
    """As many as it takes to have so many wrong ones. The others show the smallest error caught."""
    seeds: list[str] = []
    while wanted > 0:
        seeds.append(f"{seed}m{len(seeds)}")
        wanted -= draw_mutant(seeds[-1])[-1]
    return seeds


def summarize(sound: list[Outcome], mutants: list[Outcome], is_verbose: bool) -> bool:
    wrong = [each for each in mutants if each.is_wrong]
    scripts = [each for each in mutants if each.script is not None]
    faults = {
        "false alarm": [each for each in sound if each.is_red],
        "missed": [each for each in wrong if not each.is_red],
        "bad script": [each for each in scripts if not each.script],
    }
    for what, outcomes in faults.items():
        for each in outcomes:
            print(f"{what}: {each.label}", *[each.report] * is_verbose, sep="\n")

    print(f"\n{'':16}{'caught':>14}{'smallest error caught':>34}")
    print(f"{'':30}{'by check':>22}{'by verify':>12}")
    for dtype in map(str, DTYPES):
        own = [each for each in wrong if each.dtype == dtype]
        caught = [each for each in mutants if each.dtype == dtype and each.is_red]
        by_check, by_verify = (
            min((each.error for each in caught if each.is_checked == is_checked), default=torch.nan)
            for is_checked in (True, False)
        )
        share = f"{sum(each.is_red for each in own)} of {len(own)}"
        print(f"{dtype.removeprefix('torch.'):16}{share:>14}{by_check:>22.1e}{by_verify:>12.1e}")
    share_caught = 1 - len(faults["missed"]) / max(len(wrong), 1)
    print(f"\n{share_caught:.2%} of {len(wrong)} wrong mutants are caught.")
    print(f"{len(faults['false alarm'])} of {len(sound)} sound subjects fail.")
    print(f"{len(faults['bad script'])} of {len(scripts)} scripts do not show their fault alone.")
    is_clean = not faults["false alarm"] and not faults["bad script"]
    return is_clean and share_caught >= LEAST_SHARE_CAUGHT


def try_networks(seed: int) -> bool:
    verdicts = []
    for make in NETWORKS:
        torch.manual_seed(seed)
        model, batch = make(), torch.randn(4, 3, 64, 64, requires_grad=True)
        compiled = torch.compile(model)
        report = cct.verify(model, compiled, (batch,), raise_exception=False, search=False)
        told = f"passes, to {report.results[0].resolution:.1e}" if report.ok else f"\n{report}"
        print(f"{make.__name__}: {told}", flush=True)
        verdicts.append(report.ok)
    return all(verdicts)


def try_module(trial: tuple[int, int, str, bool]) -> tuple[str, str]:
    seed, place, precision, search = trial
    torch.manual_seed(seed)
    module, args = list(stock_modules())[place]
    name = f"{type(module).__name__} in {precision}"
    report = check_stock_module(module, args, precision, search)
    if report is None:
        return "refused by PyTorch", name
    if not report.ok:
        return "fail", f"{name}\n{report}"
    is_excused = any(result.verdict == "expected_failure" for result in report.results)
    return "pass, with a fault of PyTorch's" if is_excused else "pass", name


def try_modules(pool: concurrent.futures.Executor, seed: int, search: bool) -> bool:
    places = range(len(list(stock_modules())))
    names = collections.defaultdict(list)
    trials = itertools.product([seed], places, PRECISIONS, [search])
    for outcome, name in pool.map(try_module, trials):
        names[outcome].append(name)
    names["have no sample"] = left_out_modules()
    for outcome, which in sorted(names.items()):
        print(f"{len(which)} {outcome}", *which * (not outcome.startswith("pass")), sep="\n  ")
    return not names["fail"] and not names["have no sample"]


def main() -> bool:
    parser = argparse.ArgumentParser(prog="tools/score", description=__doc__)
    parser.add_argument("--library", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--mutants", type=int, help="wrong ones to try: 2000, or 500 of a family")
    parser.add_argument("--sound", type=int, help="sound subjects to try: 400, or 100 of a family")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--verbose", action="store_true", help="show the reports that are wrong")
    family = parser.add_mutually_exclusive_group()
    family.add_argument("--networks", action="store_true", help="try those under Inductor instead")
    family.add_argument("--modules", action="store_true", help="try all of torch.nn instead")
    family.add_argument("--kernels", action="store_true", help="try faults that an example hides")
    family.add_argument("--modes", action="store_true", help="try faults that a setting shows")
    parser.add_argument("--search", action="store_true", help="leave the search on for --modules")
    chosen = parser.parse_known_args()[0]
    mutants, sound = (500, 100) if chosen.kernels or chosen.modes else (2000, 400)
    parser.set_defaults(mutants=mutants, sound=sound)
    given = parser.parse_args()
    if given.search and not given.modules:
        parser.error("--search goes with --modules")
    if given.kernels:
        if importlib.util.find_spec("triton") is None:
            parser.error(f"--kernels needs Triton, which {sys.executable} does not have")
        from kernel_score import try_kernels
    if given.networks:
        return try_networks(given.seed)

    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.ops.load_library(given.library)
    # Before fake tensors make up a GPU, for which it would start a thread that no fork survives.
    torch.ones((), requires_grad=True).backward()
    forks = multiprocessing.get_context("fork")
    with concurrent.futures.ProcessPoolExecutor(given.jobs, forks, silence) as pool:
        if given.modules:
            return try_modules(pool, given.seed, given.search)
        if given.kernels:
            return try_kernels(pool, given.seed, given.mutants, given.sound, given.verbose)
        if given.modes:
            return try_modes(pool, given.seed, given.mutants, given.sound, given.verbose)
        of_sound = pool.map(try_sound, [f"{given.seed}s{i}" for i in range(given.sound)])
        of_mutants = pool.map(try_mutant, seeds_of_mutants(given.seed, given.mutants))
        return summarize(list(of_sound), list(of_mutants), given.verbose)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
