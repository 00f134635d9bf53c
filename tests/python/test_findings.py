"""What a finding says: how grave it is, and advice that is true of Python."""

import pytest
import torch

import cct
from support import findings, matrix


def found(subject, *args, **options):
    return findings(cct.check(subject, args, raise_exception=False, **options))


def function(forward, backward, **more):
    methods = {"forward": forward, "backward": backward, **more}
    statics = {name: staticmethod(method) for name, method in methods.items()}
    return type("Subject", (torch.autograd.Function,), statics)


def fragile(x):
    return x * (2 if x.sum().item() < 1e6 else 3)


def test_wrong_comes_before_fragile():
    report = cct.check(lambda x: fragile(x) * x.detach(), matrix(), raise_exception=False)
    assert report.headline == "gradient_mismatch [wrong], item [fragile]"
    assert str(report).index("[wrong]") < str(report).index("[fragile]")
    assert "vmap" in findings(report, "operator")[0].breaks_under


def test_fail_on_wrong_lets_only_the_fragile_pass():
    assert not cct.check(fragile, matrix(), raise_exception=False)
    assert "there are fragile findings" in str(cct.check(fragile, matrix(), fail_on="wrong"))
    with pytest.raises(cct.CheckError, match="gradient_mismatch"):
        cct.check(lambda x: fragile(x) * x.detach(), matrix(), fail_on="wrong")


class RawKernel(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return torch.tensor(x.detach().numpy() * 2)

    @staticmethod
    def backward(ctx, grad):
        return torch.tensor(grad.detach().numpy() * 2)


def test_a_raw_kernel_is_one_cause():
    checks = ["operator", "backward", "layout", "vmap"]
    report = cct.check(RawKernel, matrix(), checks=checks, raise_exception=False)
    assert str(report).count("Fix:") == 1
    assert "data_ptr [fragile]" in str(report) and "It also causes layout_throws" in str(report)


def test_a_clean_run_is_one_line():
    text = str(cct.check(torch.sin, matrix(), checks=["operator", "gradcheck"]))
    assert " pass (" in text and "other calls" in text and "\n" not in text


def test_a_write_with_no_mark_dirty_is_told_so():
    def forward(ctx, x):
        y = x * 2
        x.zero_()
        return y

    (finding,) = found(function(forward, lambda ctx, grad: grad * 2), matrix(), checks="gradcheck")
    assert "ctx.mark_dirty" in finding.fix and "derive" not in finding.fix


def test_a_real_tangent_is_told_of_no_conjugate():
    subject = function(lambda ctx, x: x * 2, lambda ctx, grad: grad * 2, jvp=lambda ctx, t: t * 3)
    (finding,) = found(subject, matrix(), checks="gradcheck")
    assert finding.rule == "tangent_mismatch" and "conjugate" not in finding.fix


def test_a_widened_call_says_so():
    def fake(x):
        assert x.dtype != torch.float64
        return x * 2

    schema = "(Tensor x) -> Tensor"
    op = torch.library.custom_op("told::narrow", lambda x: x * 2, mutates_args=(), schema=schema)
    op.register_fake(fake)
    (finding,) = found(op, torch.ones(2), checks="meta")
    assert finding.message.startswith("With the inputs widened to float64")


def test_an_operator_with_no_autograd_kernel_is_named():
    with torch.library._scoped_library("told_bare", "DEF") as library:
        library.define("sin(Tensor x) -> Tensor")
        library.impl("sin", lambda x: x.detach().sin(), "CPU")
        (finding,) = found(lambda x: torch.ops.told_bare.sin(x) * 2, matrix(), checks="backward")
    assert finding.rule == "no_autograd_kernel" and "told_bare::sin" in finding.message
    assert "register_autograd" in finding.fix


def test_a_gradient_with_no_formula_behind_it_is_not_to_be_derived_again():
    with torch.library._scoped_library("told_bare", "DEF") as library:
        library.define("square(Tensor x) -> Tensor")
        library.impl("square", lambda x: x * x.detach(), "CPU")
        (finding,) = found(torch.ops.told_bare.square, matrix(), checks="gradcheck")
    assert (finding.rule, finding.severity) == ("no_autograd_kernel", "wrong")


def test_verify_heads_a_finding_with_the_candidate():
    def reference(x):
        return x.sin()

    def fast(x):
        raise ValueError("no")

    report = cct.verify(reference, fast, matrix(), raise_exception=False)
    assert str(report).startswith("FAIL fast against reference: candidate_throws [wrong]")


@pytest.mark.parametrize("memory", [lambda x: x.data, lambda x: x.detach().numpy()])
@pytest.mark.parametrize("is_copied", [False, True])
def test_an_input_that_is_overwritten_behind_autograd_is_wrong(memory, is_copied):
    def forward(ctx, x):
        y = x * 2
        memory(x.clone() if is_copied else x)[...] = 0
        return y

    faults = found(function(forward, lambda ctx, grad: grad * 2), matrix(), checks="schema")
    expected = [] if is_copied else [("undeclared_write", "wrong")]
    assert [(finding.rule, finding.severity) for finding in faults] == expected


@pytest.mark.parametrize(
    ("kernel", "severity"), [(lambda x: x * 2, "wrong"), (lambda x: x.mul_(2) + 0, "fragile")]
)
def test_an_inplace_operator_that_never_writes_is_wrong(kernel, severity):
    library = torch.library.Library(f"is_{severity}", "DEF")
    library.define("double_(Tensor(a!) x) -> Tensor(a!)")
    library.impl("double_", kernel, "CompositeExplicitAutograd")
    faults = found(f"is_{severity}::double_", matrix().detach(), checks="schema")
    assert {f.severity for f in faults if f.rule == "missing_alias"} == {severity}


def test_advice_is_pythons_for_a_kernel_with_no_line_to_show():
    library = torch.library.Library("bare", "DEF")
    library.define("sine(Tensor x) -> Tensor")
    library.impl("sine", torch.sin, "CPU")
    fixes = " ".join(finding.fix for finding in found("bare::sine", matrix()))
    assert "register_autograd" in fixes and "register_fake" in fixes and "torch::" not in fixes
