"""Times cct and PyTorch's Python checkers side by side on one case file."""

import argparse
import collections
import functools
import hashlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from measure import Command, Measurement, measure, measure_in_turn

CHECKS = "operator,backward,forward_ad"
CONTRACT_PEERS = {
    "opcheck, gradcheck and gradgradcheck": "opcheck,gradcheck,gradgradcheck",
    # That mode projects Jacobians, as cct does.
    "The same with fast_mode=True": "opcheck,fast_gradcheck,fast_gradgradcheck",
}
FUZZ_CHECKS = ("operator,backward", "compiled")
SCALE = 10

Rows = Iterator[tuple[str, str]]


def describe(run: Measurement) -> str:
    return f"{run.seconds:.2f} s, {run.megabytes:.0f} MB"


def tally(verdicts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))


class Benchmark:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self._options = options
        self._scratch = scratch
        self._cct = options.build / "bin/cct"

    def _check(self, cases: Path, jobs: int = 1) -> Command:
        return [self._cct, "check", "--cases", cases, "--checks", CHECKS, "--jobs", str(jobs)]

    @functools.cached_property
    def _one_job(self) -> Measurement:
        return measure(self._check(self._options.cases), self._options.repeats)

    def _beside_one_job(self, command: Command) -> list[Measurement]:
        return measure_in_turn([self._check(self._options.cases), command], self._options.repeats)

    def _peer_totals(self, cases: Path, checks: str) -> Any:
        digest = hashlib.sha256(checks.encode() + cases.read_bytes()).hexdigest()
        saved = self._options.build / f"benchmark-peer-{digest[:16]}.json"
        if self._options.reuse_peer:
            if saved.exists():
                return json.loads(saved.read_text())
            print("no earlier run of the Python checker on these cases", file=sys.stderr)
        print("running the Python checker", file=sys.stderr, flush=True)
        command: Command = [sys.executable, Path(__file__).with_name("peer.py"), cases, checks]
        peer = subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True)
        if peer.returncode != 0:
            sys.exit("the Python checker failed")
        totals = json.loads(peer.stdout.splitlines()[-1])
        saved.write_text(json.dumps(totals))
        return totals

    def cct(self) -> Rows:
        # This run is not timed. It shows what work is done, and fills the page cache.
        path = self._scratch / "report.json"
        measure([*self._check(self._options.cases), "--json", path], repeats=1)
        report = json.loads(path.read_text())
        results = report["results"]
        yield "LibTorch", report["torch"]
        yield "cct's verdicts", tally(collections.Counter(row["verdict"] for row in results))
        yield "Permutations", str(sum(row.get("permutations", 0) for row in results))
        yield "cct --jobs 1, whole process", describe(self._one_job)

    def peer(self) -> Rows:
        totals = self._peer_totals(self._options.cases, CHECKS)
        yield "PyTorch", totals["torch"]
        yield "The Python checker's verdicts", tally(totals["verdicts"])
        yield "The Python checker, inside its checks", f"{totals['seconds']:.2f} s"
        yield "The Python checker / cct", f"{totals['seconds'] / self._one_job.seconds:.1f}x"

    def defaults(self) -> Rows:
        path = self._scratch / "some.jsonl"
        lines = self._options.cases.read_text(encoding="utf-8-sig").splitlines()
        some = [line for line in lines if '"op"' in line][:: self._options.every]
        path.write_text("\n".join(some), encoding="utf-8")
        run = measure([self._cct, "check", "--cases", path, "--jobs", "1"], self._options.repeats)
        yield f"The default checks on {len(some)} cases, cct --jobs 1", describe(run)
        for label, checks in CONTRACT_PEERS.items():
            totals = self._peer_totals(path, checks)
            yield f"{label}: verdicts", tally(totals["verdicts"])
            yield f"{label}: inside the checks", f"{totals['seconds']:.2f} s"
            yield f"{label} / cct", f"{totals['seconds'] / run.seconds:.1f}x"

    def registry(self) -> Rows:
        for patterns, repeats in (([self._options.operator], self._options.repeats), ([], 1)):
            command = [self._cct, "check", *patterns]
            default, compliance = measure_in_turn(
                [command, [*command, "--checks", "compliance"]], repeats
            )
            label = " ".join(["cct check", *patterns])
            yield label, describe(default)
            yield f"{label} / its compliance checks", f"{default.seconds / compliance.seconds:.2f}x"

    def python(self) -> Rows:
        script = Path(__file__).with_name("one_operator.py")
        environment = {**os.environ, "PYTHONPATH": str(self._options.build / "python")}
        labels = {"cct": "cct.check", "torch": "opcheck, gradcheck and gradgradcheck"}
        runs = collections.defaultdict(list)
        for checker in [*labels] * self._options.repeats:
            output = subprocess.check_output([sys.executable, script, checker], env=environment)
            runs[checker].append(json.loads(output))
        for checker, label in labels.items():
            first, again = map(statistics.median, zip(*runs[checker], strict=True))
            yield f"{label} on one operator", f"{first:.2f} s at first, and then {again:.3f} s"

    def python_search(self) -> Rows:
        script = Path(__file__).with_name("searched_operators.py")
        with tempfile.NamedTemporaryFile() as file:
            path = f"PYTHONPATH={self._options.build / 'python'}"
            run = measure(["env", path, sys.executable, script, file.name], repeats=1)
            by_operator = list(json.load(file).values())
        for way in by_operator[0]:
            seconds = [each[way] for each in by_operator]
            yield (
                f"{way}, on {len(seconds)} operators and one core",
                f"median {statistics.median(seconds):.2f} s, most {max(seconds):.2f} s",
            )
        yield "Their memory", f"at most {run.megabytes:.0f} MB"

    def subclass(self) -> Rows:
        script = Path(__file__).with_name("whole_subclass.py")
        tests = Path(__file__).parents[2] / "tests/python"
        paths = [self._options.build / "python", tests, *filter(None, [os.getenv("PYTHONPATH")])]
        command: Command = [
            "env",
            f"PYTHONPATH={':'.join(map(str, paths))}",
            sys.executable,
            script,
        ]
        names = [self._options.subclass, self._options.unwrap]
        yield f"cct.check_subclass on {names[0]}", describe(measure([*command, *names], repeats=1))
        seconds = float(subprocess.check_output([*command, *names, self._options.operator]))
        yield f"The same on {self._options.operator}, once warm", f"{seconds:.2f} s"

    def search(self) -> Rows:
        command: Command = [self._cct, "list", "--ignore-entries"]
        listing = subprocess.check_output([*command, "--search", "0"], text=True)
        cases = dict(re.findall(r"^(\S+): (\d+) cases?, guessed", listing, re.MULTILINE))
        found = sum(count != "0" for count in cases.values())
        yield "Operators that get a sample with their entries ignored", f"{found} of {len(cases)}"

        def search_of(op: str, *flags: str) -> Measurement:
            # A name with no overload would select them all.
            pattern = op if "." in op else f"{op}.default"
            return measure([*command, pattern, "--jobs", "1", *flags], repeats=1)

        runs = [search_of(op) for op in list(cases)[:: self._options.every]]
        seconds = sorted(run.seconds for run in runs)
        yield (
            f"The default search on {len(runs)} of them, whole process",
            f"median {statistics.median(seconds):.2f} s, nine in ten within "
            f"{seconds[len(seconds) * 9 // 10]:.2f} s, most {seconds[-1]:.2f} s",
        )
        yield "Its memory", f"at most {max(run.megabytes for run in runs):.0f} MB"
        for duration in ("5", "50"):
            run = search_of(self._options.operator, "--search", duration)
            yield f"--search {duration} on {self._options.operator}", describe(run)

    def floor(self) -> Rows:
        one_job, run = self._beside_one_job([*self._check(self._options.cases), "--no-wrap"])
        yield "The floor: the same runs with no wrapper", describe(run)
        yield "cct / the floor", f"{one_job.seconds / run.seconds:.2f}x"

    def jobs(self) -> Rows:
        one_job, run = self._beside_one_job(self._check(self._options.cases, jobs=2))
        yield "cct --jobs 2", describe(run)
        yield "One job / two jobs", f"{one_job.seconds / run.seconds:.2f}x"

    def scaling(self) -> Rows:
        path = self._scratch / "scaled.jsonl"
        # Line by line, because a child's peak memory starts from this process's.
        with path.open("w") as scaled:
            for copy in range(SCALE):
                with self._options.cases.open(encoding="utf-8-sig") as lines:
                    for number, case in enumerate(map(json.loads, filter(str.strip, lines))):
                        if "op" in case:
                            case["name"] = f"{case.get('name', number)}.{copy}"
                            print(json.dumps(case, separators=(",", ":")), file=scaled)
        run = measure(self._check(path), repeats=1)
        yield f"{SCALE} times the cases", describe(run)
        yield f"{SCALE} times the cases / once", f"{run.seconds / self._one_job.seconds:.1f}x"

    def _campaign(self, checks: str, programs: int) -> Measurement:
        command = [self._cct, "fuzz", "--programs", str(programs), "--checks", checks]
        return measure([*command, "--jobs", "2", "--out", self._scratch / "fuzz"], repeats=1)

    def fuzz(self) -> Rows:
        programs = self._options.programs
        for checks in FUZZ_CHECKS:
            run = self._campaign(checks, programs)
            yield f"cct fuzz --jobs 2, {checks}", f"{programs / run.seconds:.0f} programs/s"

    def torch_compile(self) -> Rows:
        environment = {
            **os.environ,
            "PYTHONPATH": str(self._options.build / "python"),
            "TORCHINDUCTOR_CACHE_DIR": str(self._scratch / "inductor"),
        }
        command = [sys.executable, "-m", "cct", "fuzz", "--checks", "compiled", "--jobs", "2"]
        command += ["--time", str(self._options.seconds), "--out", str(self._scratch / "fuzz")]
        for backend in ("aot_eager", "inductor"):
            run = subprocess.run(
                [*command, "--compiler", backend],
                env=environment,
                capture_output=True,
                text=True,
                check=False,  # Findings are to be expected.
            )
            rate = re.search(r"[\d.]+ programs/s", run.stdout)
            if rate is None:
                sys.exit(run.stderr)
            yield f"python -m cct fuzz --jobs 2, {backend}", rate[0]

    def campaign(self) -> Rows:
        for programs in (self._options.programs, SCALE * self._options.programs):
            run = self._campaign(FUZZ_CHECKS[0], programs)
            yield f"cct fuzz --jobs 2, {programs} programs", describe(run)


PARTS: dict[str, Callable[[Benchmark], Rows]] = {
    "cct": Benchmark.cct,
    "peer": Benchmark.peer,
    "floor": Benchmark.floor,
    "jobs": Benchmark.jobs,
    "defaults": Benchmark.defaults,
    "registry": Benchmark.registry,
    "python": Benchmark.python,
    "python_search": Benchmark.python_search,
    "subclass": Benchmark.subclass,
    "search": Benchmark.search,
    "scaling": Benchmark.scaling,
    "fuzz": Benchmark.fuzz,
    "torch_compile": Benchmark.torch_compile,
    "campaign": Benchmark.campaign,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/benchmark",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("cases", type=Path, help="a case file, as tools/export-opinfo writes")
    parser.add_argument("--parts", default=",".join(PARTS), help="what to measure")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    parser.add_argument(
        "--reuse-peer", action="store_true", help="take the Python checker's last time on this file"
    )
    parser.add_argument(
        "--operator", default="aten::gather", help="for `registry`, `search` and `subclass`"
    )
    parser.add_argument("--subclass", default="subclasses:Holder", help="for `subclass`")
    parser.add_argument("--unwrap", default="subclasses:unwrap", help="for `subclass`")
    parser.add_argument(
        "--every", type=int, default=10, help="`defaults` and `search` take one in so many"
    )
    parser.add_argument("--programs", type=int, default=10_000, help="for `fuzz` and `campaign`")
    parser.add_argument("--seconds", type=int, default=120, help="for `torch_compile`")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.parts = options.parts.split(",")
    if unknown := [part for part in options.parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; the parts are {', '.join(PARTS)}")
    if not options.cases.is_file():
        parser.error(f"there is no file {options.cases}")
    if min(options.repeats, options.programs, options.every, options.seconds) < 1:
        parser.error("--repeats, --programs, --every and --seconds must be at least 1")
    return options


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{next(models, os.uname().machine)}, {len(os.sched_getaffinity(0))} cores"


def main() -> None:
    options = parse_arguments()
    print(f"| Measure | Result |\n|---|---|\n| Machine | {processor()} |", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(options, Path(scratch))
        for part in options.parts:
            for label, value in PARTS[part](benchmark):
                print(f"| {label} | {value} |", flush=True)


if __name__ == "__main__":
    main()
