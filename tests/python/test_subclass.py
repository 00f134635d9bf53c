"""The checks of a user's tensor subclass."""

import pytest
import torch
from torch import nn

import cct
import subclasses
from subclasses import FAULTS, Coarse, CoarseAndOff, CoarseAtRandom, Holder, WithAFunction, unwrap
from support import findings, python


def check(wrap, *patterns, unwrap=unwrap, **options):
    return cct.check_subclass(wrap, unwrap, *patterns, raise_exception=False, **options)


def coarse(*patterns, kind=Coarse, **options):
    options.setdefault("checks", ["subclass_forward", "subclass_backward"])
    return check(kind.of, *patterns, unwrap=kind.restored, **options)


def fault(name):
    return next(kind for kind, _, _ in FAULTS if kind.__name__ == name)


@pytest.mark.parametrize(("kind", "rule", "pattern"), FAULTS, ids=[k.__name__ for k, *_ in FAULTS])
def test_the_fault_is_found_in_the_class(kind, rule, pattern):
    report = check(kind, pattern)
    assert not report.ok
    assert {finding.rule for finding in findings(report)} == {rule}, str(report)
    for finding in findings(report):
        assert finding.frames[0].file.endswith("subclasses.py"), str(report)
        assert finding.fix
        assert "c10::" not in finding.fix


def test_the_sound_class_passes_where_the_faulty_ones_fail():
    report = check(Holder, *{pattern for _, _, pattern in FAULTS}, "subclass::*")
    assert report.ok, str(report)
    assert {result.sample for result in report.results if result.unsupported} == {"sparse"}
    passed = {result.check for result in report.results if result.verdict == "pass"}
    assert len(passed) == 4


def test_a_torch_function_is_called_as_python_code_calls_it():
    report = check(WithAFunction, "aten::linear", "aten::cos", checks="subclass_function")
    assert report.ok, str(report)
    assert {"aten::linear", "aten::cos"} <= {r.op for r in report.results if r.verdict == "pass"}
    report = check(fault("ForgetsTheBias"), "aten::linear")
    assert {result.check for result in report.results if not result.ok} == {"subclass_function"}
    assert "called as torch.nn.functional.linear, with keywords" in str(report)


def test_one_fault_is_one_cause_and_names_the_call_that_reached_the_class():
    patterns = ("aten::softmax.int", "aten::special_softmax", "aten::_softmax", "nn.Softmin")
    report = check(fault("AlwaysTheLastDim"), *patterns)
    assert len({result.op for result in report.results if not result.ok}) > 2
    assert {finding.at for finding in findings(report, "subclass_forward")} == {"aten::_softmax"}
    assert findings(report)[0].frames[0].source == "return func(args[0], -1, False)"
    assert "from 1 cause" in str(report)
    assert str(report).startswith("FAIL aten::_softmax,")


def test_a_finding_says_which_mix_shows_it():
    report = check(fault("TakesAllForInstances"), "aten::where.self", checks="subclass_forward")
    first = findings(report)[0]
    assert first.plain
    assert "www" not in first.examples


def test_pytorchs_noncompliance_is_counted_and_not_blamed_on_the_class():
    patterns = ("aten::_saturate_weight_to_fp16", "aten::set_*", "aten::rsub.Tensor")
    report = check(Holder, *patterns)
    assert report.ok, str(report)
    assert any("not composite compliant: data_ptr" in result.reason for result in report.results)


def test_a_class_may_round_but_not_be_off():
    assert coarse("aten::mm", "aten::sin", "aten::linear", "aten::t").ok
    assert coarse("aten::mm", "aten::sin", "aten::addmm", kind=CoarseAtRandom).ok
    report = coarse("aten::mm", kind=CoarseAndOff)
    assert {finding.rule for finding in findings(report)} == {"subclass_mismatch"}
    assert coarse("aten::mm", kind=CoarseAndOff, allclose="0.3:0.1").ok


def test_what_it_does_not_support_is_listed_with_the_most_needed_first():
    report = coarse(
        "aten::mm",
        "aten::cos",
        "aten::mul.Tensor",
        "aten::multiply.Tensor",
        checks="subclass_forward",
    )
    assert report.ok, str(report)
    lines = str(report).splitlines()
    assert lines[0].startswith("The class does not support")
    assert lines[1].split()[0] == "2"
    assert ["2", "aten::mul.Tensor"] in [line.split() for line in lines[:4]]
    of_cos = [result for result in report.results if result.op == "aten::cos"]
    assert {result.verdict for result in of_cos} == {"not_applicable"}
    assert ["aten::cos"] in [result.unsupported for result in of_cos]


def test_a_tensor_that_wrap_refuses_stays_plain():
    report = coarse("aten::addmm", checks="subclass_forward")
    judged = [result for result in report.results if result.verdict == "pass"]
    assert min(result.permutations for result in judged) == 4  # The bias is a vector.


@pytest.mark.parametrize(
    ("wrap", "cause"),
    [(lambda x: 1 / 0, "division by zero"), (nn.Parameter, "no __torch_dispatch__")],
)
def test_a_run_in_which_nothing_is_wrapped_is_no_pass(wrap, cause):
    with pytest.raises(cct.CheckError, match=cause):
        cct.check_subclass(wrap, unwrap, "aten::sin")


@pytest.mark.parametrize("wrong", [lambda x: x, lambda x: x.missing, lambda x: None])
def test_an_unwrap_that_does_not_work_is_no_pass(wrong):
    report = check(Holder, "aten::sin", unwrap=wrong)
    assert not report.ok
    assert "from 1 cause" in str(report)
    assert findings(report)[0].fix.startswith("unwrap must")


def test_what_an_operator_throws_through_a_torch_function_is_not_the_classes_fault():
    report = check(WithAFunction, "aten::_saturate_weight_to_fp16", checks="subclass_function")
    assert report.ok, str(report)
    assert "not composite compliant" in report.results[0].reason


def test_an_accident_in_wrap_is_noted_and_a_refusal_is_not():
    report = check(lambda x: Holder(x) if x.is_complex() else x.misspelled, "aten::sin")
    assert "NOTE" in str(report)
    assert "NOTE" not in str(coarse("aten::sin"))


def test_a_copy_may_share_only_what_no_write_changes():
    for kind, rules in (
        (subclasses.Scaled, set()),
        (subclasses.SharesItsScale, {"subclass_copy_shares"}),
    ):
        report = check(kind, "aten::clone", unwrap=kind.restored, checks="subclass_forward")
        assert {finding.rule for finding in findings(report)} == rules, str(report)


def test_an_instance_may_hold_one_of_another_class():
    patterns = ("subclass::deepcopy", "subclass::flatten", "aten::sin")
    report = check(lambda x: subclasses.Outer(Holder(x)), *patterns, unwrap=lambda x: x.held.held)
    assert report.ok, str(report)


def test_with_a_model_only_its_own_calls_are_checked():
    model = nn.Sequential(nn.Linear(5, 7), nn.BatchNorm1d(7), nn.Softmax(0))
    x = torch.randn(3, 5)
    state = torch.get_rng_state()
    report = check(fault("AlwaysTheLastDim"), model=model, args=(x,))
    assert {result.op for result in report.results if not result.ok} == {
        "aten::softmax.int",
        "Sequential",
    }
    assert "1 cause" in str(report)
    assert {"aten::linear", "aten::batch_norm"} < {result.op for result in report.results}
    assert len({result.op for result in report.results}) < 8
    assert "float32[3, 7]" in findings(report)[0].message
    assert model[1].num_batches_tracked == 0
    assert torch.equal(state, torch.get_rng_state())
    assert check(Holder, model=model, args=(x,)).ok


def test_a_model_hands_the_class_instances_that_it_has_made(tmp_path):
    class Forgetful(Holder):
        @classmethod
        def finish(cls, func, args, kwargs, results):
            if func is torch.ops.aten.neg.default:
                results.is_negated = True
            if func is torch.ops.aten.relu.default and hasattr(args[0], "is_negated"):
                results.held += 1
            return super().finish(func, args, kwargs, results)

    model = {"model": lambda x: (-x).relu(), "args": (torch.randn(3),)}
    assert check(Forgetful, "aten::relu", **model).ok
    known = tmp_path / "known.jsonl"
    assert check(Forgetful, write_expect=known, **model).headline == "subclass_mismatch [wrong]"
    assert check(Forgetful, expect=known, **model).ok
    with pytest.warns(UserWarning, match="too large to run whole"):
        check(Holder, model=nn.Linear(4096, 2048), args=(torch.ones(1, 4096),))


def test_expectations_are_drafted_and_go_stale(tmp_path):
    known = tmp_path / "known.jsonl"
    patterns = ("aten::relu", "subclass::deepcopy")
    for name in ("SavesMemory", "CopiesShallowly"):
        known.unlink(missing_ok=True)
        assert not check(fault(name), *patterns, write_expect=known).ok
        assert check(fault(name), *patterns, expect=known).ok
        verdicts = {result.verdict for result in check(Holder, *patterns, expect=known).results}
        assert "unexpected_pass" in verdicts


@pytest.mark.parametrize(
    "name",
    ["WrongInTheBackward", "StartsAtZero", "ClonesLazily", "RebindsOnAWrite", "KeepsHistory"],
)
def test_a_reproducer_raises_until_the_class_is_mended(name, tmp_path):
    pattern = next(pattern for kind, _, pattern in FAULTS if kind.__name__ == name)
    check(fault(name), pattern, repro=tmp_path, checks=["subclass_forward", "subclass_backward"])
    script = min(tmp_path.glob("*.py"))
    assert "AssertionError" in python(script).stderr
    script.write_text(script.read_text().replace(f".{name}", ".Holder"))
    assert python(script).returncode == 0, python(script).stderr


def test_no_script_is_written_that_would_not_raise(tmp_path):
    check(fault("WidensHalves"), "aten::mm", repro=tmp_path, checks="subclass_forward")
    assert list(tmp_path.glob("*.jsonl"))
    assert not list(tmp_path.glob("*.py"))


def test_the_command_line_gives_a_rerun_that_works():
    flags = ["--subclass", "subclasses:SavesMemory", "--unwrap", "subclasses:unwrap"]
    done = python("-m", "cct", "check", *flags, "aten::relu")
    assert done.returncode == 1, done.stderr
    rerun = next(line for line in done.stdout.splitlines() if "Rerun:" in line).split()[2:]
    again = python(*rerun, "--permutation", "w")
    assert "subclass_writes_input" in again.stdout, again.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--subclass subclasses:Holder", "needs --unwrap"),
        ("--subclass subclasses:Nobody --unwrap subclasses:unwrap", "Nobody"),
        ("--subclass Holder", "MODULE:WRAP"),
        ("--checks subclass", "name the class with --subclass"),
    ],
)
def test_a_wrong_flag_is_named(flags, cause):
    done = python("-m", "cct", "check", "aten::sin", *flags.split())
    assert done.returncode == 2
    assert cause in done.stderr
