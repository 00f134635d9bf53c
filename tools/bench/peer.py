"""Times PyTorch's Python checkers on a case file, and prints the totals as JSON.

Only the time inside their check functions counts. Importing PyTorch, decoding the cases, and the
checks that turn out not to apply are free.
"""

import collections
import json
import multiprocessing
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import torch
from torch.utils._pytree import tree_leaves

import calls
import peer_contract
import torch_testing

checker = torch_testing.load("composite_compliance")
assert_equal = torch_testing.load("common_utils").TestCase().assertEqual

Outcome = tuple[str, float]  # A verdict, and the seconds that it took.


def check(name: str, call: calls.Call) -> None:
    """What PyTorch's TestCompositeCompliance does with one sample."""
    arguments = (call.function(), call.args, call.kwargs)
    if name == "operator":
        checker.check_with_mode(*arguments, assert_equal)
        checker.check_all_permutations(*arguments, assert_equal)
    elif name == "backward":
        checker.check_backward_formula(*arguments, assert_equal_fn=assert_equal)
    else:
        checker.check_forward_ad_formula(*arguments, assert_equal_fn=assert_equal)


def has_plain_result(name: str, call: calls.Call) -> bool:
    """Also pays for each kernel's first use, outside the timing."""
    try:
        outputs = tree_leaves(call.run())
        if name != "operator" and not any(getattr(t, "requires_grad", False) for t in outputs):
            return False
        if name == "backward":
            checker.compute_expected_grads(call.function(), call.args, call.kwargs)
    except (RuntimeError, IndexError, TypeError, ValueError, AssertionError):
        return False
    return True


def time_check(name: str, case: calls.Json) -> Outcome:
    if name in peer_contract.CHECKS:
        return peer_contract.time_check(name, case)
    gradients = name != "operator"
    if not has_plain_result(name, calls.decode(case, gradients=gradients)):
        return "not_applicable", 0
    call = calls.decode(case, gradients=gradients)
    start = time.perf_counter()
    try:
        check(name, call)
    except Exception as error:
        # A wrapped run's error arrives as the cause of another. This one is a missing derivative.
        if isinstance(error, RuntimeError) and error.__cause__ is None:
            return "not_applicable", 0
        return "violation", time.perf_counter() - start
    return "pass", time.perf_counter() - start


def outcomes(work: collections.deque[tuple[str, calls.Json]]) -> Iterator[Outcome]:
    """Runs the checks in a child, since a raw read of a Python wrapper can crash."""
    while work:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
            try:
                while work:
                    yield child.submit(time_check, *work.popleft()).result()
            except BrokenProcessPool:
                yield "crash", 0


def main(case_file: str, check_names: str) -> None:
    torch.set_num_threads(1)
    names = check_names.split(",")
    # The first use of each check imports more of PyTorch.
    tensor = {"tensor": {"dtype": "float32", "sizes": [2], "requires_grad": True}}
    for name in names:
        time_check(name, {"op": "aten::exp", "args": [tensor]})

    lines = Path(case_file).read_text(encoding="utf-8-sig").splitlines()
    cases = [json.loads(line) for line in lines if line.strip()]
    work = collections.deque((name, case) for case in cases if "op" in case for name in names)
    results = list(outcomes(work))
    totals = {
        "torch": torch.__version__,
        "seconds": sum(seconds for _, seconds in results),
        "verdicts": collections.Counter(verdict for verdict, _ in results),
    }
    print(json.dumps(totals))


if __name__ == "__main__":
    main(*sys.argv[1:])
