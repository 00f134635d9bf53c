"""cct.check, as a test calls it."""

import copy
import ctypes
import dataclasses
import json
import os
import signal
import threading
import time
from pathlib import Path

import pytest
import torch

import cct
import planted  # noqa: F401
from support import findings, matrix


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x**3

    @staticmethod
    def backward(ctx, grad):
        return grad * 2 * ctx.saved_tensors[0] ** 2  # wrong


def failures(subject, *args, **options):
    report = cct.check(subject, args, raise_exception=False, **options)
    return [result for result in report.results if not result.ok]


@pytest.mark.parametrize("subject", [Cube, Cube.apply, lambda x: Cube.apply(x).sin()])
def test_a_wrong_function_is_found_however_it_is_given(subject):
    (result,) = failures(subject, matrix())
    assert result.findings[0].rule == "gradient_mismatch"
    assert result.findings[0].frames[0].source.endswith("# wrong")


def test_a_result_has_every_key_of_the_report_and_any_new_one():
    report = json.loads(cct.check(torch.sin, (matrix(),), checks="operator", search=False).json)
    report["results"][0] |= {"novelty": 3, "findings": [{"rule": "item", "severity": "wrong"}]}
    (result,) = cct.Report(json.dumps(report)).results
    assert (result.novelty, result.reason, result.stale) == (3, "", [])
    assert (result.findings[0].severity, result.findings[0].frames) == ("wrong", [])
    assert copy.deepcopy(result) == result
    with pytest.raises(AttributeError):
        result.verdict = "violation"


@pytest.mark.parametrize("subject", [torch.ops.aten.sum, torch.ops.aten.sum.dim_IntList, torch.sum])
def test_takes_an_operator_with_keywords(subject):
    report = cct.check(subject, (matrix(), [1]), {"keepdim": True, "dtype": torch.float64})
    assert {r.verdict for r in report.results if r.check in ("backward", "gradcheck")} == {"pass"}


def test_names_a_callables_tensors_after_its_parameters():
    def mix(pair, *, weights):
        return {"sum": pair[0].clone().add_(weights["w"])}

    report = cct.check(mix, ([matrix()],), {"weights": {"w": matrix()}}, raise_exception=False)
    assert findings(report)[0].wrapped == ["weights['w']"]
    assert findings(report)[0].plain == ["pair[0]"]


@pytest.mark.parametrize("in_process", [False, True])
def test_leaves_the_callers_tensors_and_modules_alone(in_process):
    class Counting(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.norm = torch.nn.BatchNorm1d(4)
            self.calls = 0

        def forward(self, x, total):
            self.calls += 1
            total.mul_(2)
            return self.norm(x)

    module, x, total = Counting(), matrix(), torch.ones(2)
    before, generator = copy.deepcopy(module.state_dict()), torch.get_rng_state()
    report = cct.check(module, (x, total), in_process=in_process, raise_exception=False)
    assert "norm.weight" in report.results[0].slots
    torch.testing.assert_close(module.state_dict(), before)
    assert (module.calls, module.norm.weight.grad, x.grad) == (0, None, None)
    assert total.tolist() == [1, 1]
    assert torch.equal(torch.get_rng_state(), generator)


def test_a_known_fault_of_libtorchs_is_expected_in_a_module_and_hides_none_of_the_users():
    norm = torch.nn.Sequential(torch.nn.LayerNorm(4), torch.nn.ReLU(inplace=True))
    (result,) = cct.check(norm, matrix(), checks="double_backward", search=False).results
    assert result.verdict == "expected_failure"
    assert "layer_norm" in result.findings[0].expected

    def adds_in_place(x, y):
        return norm(x).clone().add_(y)  # mine

    (result,) = failures(adds_in_place, matrix(), matrix(), checks="double_backward")
    (mine,) = (finding for finding in result.findings if not finding.expected)
    assert mine.frames[0].source.endswith("# mine")


def test_a_custom_op_that_writes_and_returns_nothing_needs_no_formula():
    @torch.library.custom_op("writers::double", mutates_args=["x"])
    def double(x: torch.Tensor) -> None:
        x.numpy(force=True)[...] *= 2

    verdicts = {result.verdict for result in cct.check(double, checks="gradcheck").results}
    assert verdicts == {"not_applicable"}


def test_a_sparse_input_is_differentiated_where_it_has_elements():
    sparse = torch.eye(3).to_sparse().requires_grad_()
    report = cct.check(torch.sparse.mm, (sparse, matrix()), checks=["forward_ad", "gradcheck"])
    assert [result.verdict for result in report.results[:2]] == ["not_applicable", "pass"]


def test_an_output_that_cct_cannot_see_into_is_no_pass():
    @dataclasses.dataclass
    class Box:
        value: torch.Tensor

    assert cct.check(lambda x: Box(x * 2), matrix()).ok
    assert "cannot see into" in failures(lambda x: object(), matrix())[0].reason


@pytest.mark.parametrize("in_process", [False, True])
def test_an_exception_in_a_backward_costs_only_its_results(in_process):
    class Throws(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x * 2

        @staticmethod
        def backward(ctx, grad):
            raise KeyError("weight")  # throws

    report = cct.check(Throws, matrix(), in_process=in_process, raise_exception=False)
    verdicts = {result.check: result.verdict for result in report.results}
    assert (verdicts["backward"], verdicts["layout"]) == ("error", "pass")
    (finding,) = findings(report, "backward")
    assert "'weight' (KeyError)" in finding.message
    assert [frame.source for frame in finding.frames] == ['raise KeyError("weight")  # throws']


@pytest.mark.parametrize(("always", "verdict"), [(True, "not_applicable"), (False, "error")])
def test_a_formula_declares_its_absence_only_if_it_can_do_nothing_else(always, verdict):
    def refuses(ctx, grad):
        raise RuntimeError("backward is not supported")

    def refuses_matrices(ctx, grad):
        if grad.dim() == 2:
            raise RuntimeError("backward is not supported")
        return grad

    class Partial(Cube):
        backward = staticmethod(refuses if always else refuses_matrices)

    report = cct.check(Partial, matrix(), checks="backward", raise_exception=False)
    assert report.results[0].verdict == verdict


def test_frames_of_both_languages_are_in_call_order():
    import half_native  # noqa: F401

    def outermost(x):
        return torch.ops.half.relay(x)  # outermost

    frames = failures(outermost, matrix(), checks="operator")[0].findings[0].frames
    assert [frame.source.split()[-1] for frame in frames] == ["innermost", "relay", "outermost"]


def test_a_dropped_tangent_is_no_pass():
    (result,) = cct.check(
        torch.ops.mended.gradient, matrix(), checks="forward_ad", search=False
    ).results
    assert result.verdict == "not_applicable"
    assert "forward AD" in result.reason or "jvp" in result.reason


def test_a_crash_and_a_hang_each_cost_one_result_and_name_their_line():
    def crashes(x):
        return ctypes.string_at(0)  # crash

    def hangs(x):
        while True:
            time.sleep(0.01)  # hang

    (crash,) = failures(crashes, matrix(), checks="operator")
    (hang,) = failures(hangs, matrix(), checks="operator", timeout=0.3)
    for result, verdict, mark in ((crash, "crash", "# crash"), (hang, "timeout", "# hang")):
        assert result.verdict == verdict
        assert any(frame.source.endswith(mark) for frame in result.findings[0].frames)


@pytest.mark.parametrize("in_process", [False, True])
def test_ctrl_c_reaches_the_caller(in_process):
    caller = os.getpid()
    sent = threading.Event()

    def interrupts(x):
        if not sent.is_set():
            sent.set()
            os.kill(caller, signal.SIGINT)
        while True:
            time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt):
        cct.check(interrupts, matrix(), in_process=in_process)
    assert cct.check(torch.sin, matrix()).ok


def test_works_after_the_caller_has_used_threads_and_without_grad_mode():
    torch.randn(500, 500, requires_grad=True).mm(torch.randn(500, 500)).sum().backward()
    found = []

    def check():
        with torch.no_grad():
            found.extend(failures(Cube, x))

    x = matrix()
    thread = threading.Thread(target=check)
    thread.start()
    thread.join()
    assert [result.check for result in found] == ["gradcheck"]


def test_the_report_has_the_keys_and_the_text_of_the_command_line(tmp_path):
    path = tmp_path / "report.json"
    report = cct.check("planted::in_place", matrix(), json=path, seed=3, raise_exception=False)
    written = json.loads(path.read_text())
    assert written["seed"] == 3
    for result, keys in zip(report.results, written["results"], strict=True):
        assert all(getattr(result, key) == keys[key] for key in keys.keys() - {"findings"})
    assert not report.ok
    assert "FAIL planted::in_place, backward: inplace_into_plain" in str(report)


def test_an_expectation_excuses_a_finding(tmp_path):
    known = tmp_path / "known.jsonl"
    cct.check("planted::gradient", matrix(), write_expect=known, raise_exception=False)
    report = cct.check("planted::gradient", matrix(), expect=known)
    assert "expected_failure" in {result.verdict for result in report.results}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sed": 1}, "no option 'sed'. Did you mean 'seed'"),
        ({"seed": -1}, "seed takes a whole number"),
        ({"strict": "no"}, "strict takes True or False"),
        ({"checks": ["bakward"]}, "Did you mean 'backward'"),
        ({"expect": "missing.jsonl"}, "missing.jsonl"),
    ],
)
def test_a_wrong_option_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        cct.check(torch.sin, matrix(), **options)


def test_a_constant_is_no_plain_factory_under_forward_ad():
    options = {"checks": "forward_ad", "strict": True, "search": False, "raise_exception": False}
    assert cct.check(lambda x: x * 2 + x.new_ones(4), (matrix(),), **options).ok
    assert (
        "plain_factory" in cct.check(lambda x: x + torch.ones(4), (matrix(),), **options).headline
    )


def test_a_wrong_subject_is_refused():
    with pytest.raises(TypeError, match="call it once"):
        cct.check(torch.nn.LazyLinear(2), matrix())
    with pytest.raises(TypeError, match="needs args"):
        cct.check(torch.sin)
    with pytest.raises(ValueError, match="Did you mean 'aten::sigmoid'"):
        cct.check("aten::sigmiod", matrix())
    with pytest.raises(RuntimeError, match="'self'"):
        cct.check(torch.ops.aten.sin.default, ("text",))


def test_a_worker_leaves_nothing_in_shared_memory(tmp_path):
    def subject(x):
        (tmp_path / "pid").write_text(str(os.getpid()))
        return x * 2

    cct.check(subject, matrix(), checks="operator")
    pid = int((tmp_path / "pid").read_text())
    assert pid != os.getpid()
    assert list(Path("/dev/shm").glob(f"*_{pid}_*")) == []


@pytest.mark.parametrize("is_faulty", [False, True])
def test_a_tensors_attributes_come_with_it_and_are_left_as_they_were(is_faulty):
    class Scaled(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            x.uses.add_(1)
            ctx.gain = x.gain
            return x * x.gain

        @staticmethod
        def backward(ctx, grad):
            return grad if is_faulty else grad * ctx.gain

    x = torch.randn(3, 4, requires_grad=True)
    x.gain, x.uses = torch.full((3, 4), 2.0), torch.zeros(())
    report = cct.check(Scaled, (x,), checks="gradcheck", in_process=True, raise_exception=False)
    assert report.ok != is_faulty, str(report)
    assert all(result.verdict != "error" for result in report.results)
    assert x.uses == 0
