"""Each planted fault is found at its line, and a script that has no cct shows it."""

import pytest
import torch

import cct
from planted import FAULTS
from support import findings, matrix

each_fault = pytest.mark.parametrize("name", FAULTS)


@each_fault
def test_finds_the_fault_at_its_line(name):
    check, rule = FAULTS[name]
    with pytest.raises(cct.CheckError) as raised:
        cct.check(getattr(torch.ops.planted, name), (matrix(),))
    finding = next(each for each in findings(raised.value.report, check) if each.rule == rule)
    assert finding.frames[0].file.endswith("planted.py")
    assert finding.frames[0].source.endswith(f"# {name}")
    assert finding.fix and not any(cpp in finding.fix for cpp in ("at::", "torch::", "TORCH_"))
    assert rule in str(raised.value)


@each_fault
def test_passes_the_twin_with_no_sample(name):
    report = cct.check(getattr(torch.ops.mended, name))
    assert any(r.check == FAULTS[name][0] and r.verdict == "pass" for r in report.results)


def is_expanded(x):
    return 0 in x.stride()


@pytest.mark.parametrize("is_mishandled", [is_expanded, torch.Tensor.is_neg])
def test_a_layouts_script_tries_it_and_lets_the_forward_refuse_it(is_mishandled, tmp_path):
    refuses = []

    def kernel(x):
        assert not (refuses and is_mishandled(x)), "x must be dense"
        return x * (3 if is_mishandled(x) else 2)

    with torch.library._scoped_library("refusing", "DEF") as library:
        library.define("twice(Tensor x) -> Tensor")
        library.impl("twice", kernel, "CompositeImplicitAutograd")
        op = torch.ops.refusing.twice
        cct.check(op, (matrix(),), checks="layout", repro=tmp_path, raise_exception=False)
        script = (tmp_path / "refusing.twice.layout.py").read_text()
        with pytest.raises(AssertionError):
            exec(script, {})
        refuses.append(True)
        exec(script, {})


@each_fault
def test_the_script_raises_until_the_fault_is_mended(name, tmp_path):
    check, _ = FAULTS[name]
    op = getattr(torch.ops.planted, name)
    cct.check(op, (matrix(),), checks=check, repro=tmp_path, raise_exception=False)
    script = (tmp_path / f"planted.{name}.{check}.py").read_text()
    assert "import cct" not in script
    exec(script.replace("torch.ops.planted.", "torch.ops.mended."), {})
    with pytest.raises((AssertionError, RuntimeError)):
        exec(script, {})
