"""`cct.verify` on any two callables, on saved programs, and modules on a device."""

import copy
import dataclasses
import os
import subprocess

import pytest
import torch
from torch import nn
from torch.jit._script import script  # PyTorch 2.16 has no public name for these two.
from torch.jit._trace import trace

import cct
from support import findings, matrix, python


def differences(reference, candidate, *call, **options):
    report = cct.verify(reference, candidate, *call, raise_exception=False, **options)
    return [(finding.rule, finding.at) for finding in findings(report)]


def normalized():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(4, 2), nn.BatchNorm1d(2))


def test_a_difference_raises_with_its_report():
    with pytest.raises(cct.CheckError, match="output differs") as caught:
        cct.verify(torch.sin, torch.cos, matrix())
    assert [finding.at for finding in findings(caught.value.report)] == ["output", "grad(arg0)"]


def test_a_candidate_that_throws_or_dies_is_found_at_its_line():
    def throws(x):
        raise ValueError("no")

    def dies(x):
        os.abort()

    for candidate, line in [(throws, 'raise ValueError("no")'), (dies, "os.abort()")]:
        (finding,) = findings(cct.verify(torch.sin, candidate, matrix(), raise_exception=False))
        assert finding.phase == "forward"
        assert line in [frame.source for frame in finding.frames]


@dataclasses.dataclass
class Scores:
    best: torch.Tensor
    count: int
    label: str


def test_every_output_is_compared_by_its_name():
    def reference(x, *, scale):
        return {"scaled": x * scale, "scores": Scores(x.detach().max(), 3, "a"), "none": None}

    def reordered(x, *, scale):
        return dict(reversed(reference(x, scale=scale).items()))

    def miscounted(x, *, scale):
        return {**reference(x, scale=scale), "scores": Scores(x.detach().max(), 4, "b")}

    call = (matrix(),), {"scale": 2}
    assert differences(reference, reordered, *call) == []
    assert differences(reference, miscounted, *call) == [
        ("value_mismatch", "output[scores][count]"),
        ("value_mismatch", "output[scores][label]"),
    ]


def test_parameters_and_buffers_are_paired_by_name():
    model, twin = normalized(), normalized()
    assert differences(model, twin, matrix()) == []
    twin[1].momentum = 0.5
    twin[1].bias.requires_grad_(False)
    assert differences(model, twin, matrix()) == [
        ("value_mismatch", "after(1.running_mean)"),
        ("value_mismatch", "after(1.running_var)"),
        ("missing_tensor", "grad(1.bias)"),
    ]
    assert len(differences(model, twin, matrix(), waive="1.bias")) == 2


class Averaged(nn.Module):
    def __init__(self, update):
        super().__init__()
        self.update = update
        self.register_buffer("mean", torch.ones(4))

    def forward(self, x):
        y = x * self.mean.clone()
        self.mean = self.update(self.mean, x.detach().mean(0))
        return y


def test_a_buffer_counts_whether_it_is_assigned_or_written():
    model = Averaged(torch.add)
    assert differences(model, Averaged(torch.Tensor.add_), matrix()) == []
    lost = Averaged(lambda old, _: old)
    assert differences(model, lost, matrix()) == [("value_mismatch", "after(mean)")]


def test_a_function_has_the_parameters_that_it_captures():
    model = nn.Linear(4, 2)
    weight, bias = model.weight, model.bias
    assert differences(model, lambda x: x @ weight.T + bias, matrix()) == []
    assert differences(
        lambda x: model(input=x), lambda x: x @ weight.T + bias.detach(), matrix()
    ) == [("missing_tensor", "grad(bias)")]
    assert differences(model, torch.compile(model.forward, backend="eager"), matrix()) == []
    assert differences(model, trace(model, matrix()), matrix()) == []


def with_gradient(x, change):
    y = x.clone()
    if y.requires_grad:
        y.register_hook(change)
    return y


def test_a_unit_that_rounding_takes_across_a_kink_is_no_fault_and_hides_none():
    x, weight = torch.linspace(1.1, 2, 50), torch.tensor(0.7, requires_grad=True)
    threshold = torch.zeros(50)
    threshold[0] = x[0] * weight.detach()
    args = x, weight, threshold

    def rectified(ulps, gain):
        def function(x, weight, threshold):
            weight = with_gradient(weight, lambda gradient: gradient * gain)
            return torch.relu(x * weight * (1 + ulps * torch.finfo(x.dtype).eps) - threshold).sum()

        return function

    (result,) = cct.verify(rectified(0, 1), rectified(1, 1), args, search=False).results
    assert result.resolution > 0.01
    assert differences(rectified(0, 1), rectified(1, 1.002), args) == [
        ("value_mismatch", "grad(weight)")
    ]
    with pytest.raises(cct.CheckError):
        cct.verify(rectified(0, 1), rectified(1, 1), args, allclose="1e-4:1e-5")


def test_a_gradient_that_is_zero_in_truth_may_have_a_larger_residue():
    def normalized_after(error):
        def function(x, bias):
            shifted = x + with_gradient(bias, lambda gradient: gradient + error)
            return nn.functional.batch_norm(shifted, None, None, training=True)

        return function

    args = matrix(), torch.ones(4, requires_grad=True)
    assert differences(normalized_after(0), normalized_after(1e-6), args) == []
    assert differences(normalized_after(0), normalized_after(1e-4), args) != []


def test_a_worse_sum_is_no_fault_and_hides_none():
    torch.manual_seed(0)
    row = torch.rand(16) / 4

    def reference(row):
        return row.exp().expand(5000, -1).mean(0) - 1

    def one_by_one(error, dtypes=(torch.float32, torch.float64)):
        return lambda row: sum([row.exp()] * 5000) / 5000 - 1 + error * (row.dtype in dtypes)

    (result,) = cct.verify(reference, one_by_one(0), row, level="forward", search=False).results
    assert 1e-5 < result.resolution < 1e-3
    for faulty in (one_by_one(5e-5), one_by_one(5e-3, [torch.float32])):
        assert differences(reference, faulty, row, search=False) == [("value_mismatch", "output")]


def test_nothing_of_the_callers_changes():
    model, x = normalized(), matrix()
    before = copy.deepcopy(model.state_dict()), list(map(id, model.parameters()))
    generator = torch.get_rng_state()
    cct.verify(model, torch.compile(model, backend="aot_eager"), (x,), in_process=True)
    torch.testing.assert_close(model.state_dict(), before[0])
    assert list(map(id, model.parameters())) == before[1]
    assert all(tensor.grad is None for tensor in (x, *model.parameters()))
    assert torch.equal(torch.get_rng_state(), generator)


def test_a_candidate_of_one_size_is_not_tried_at_another():
    model, x = nn.Linear(4, 2), matrix()
    fixed = torch.compile(lambda x: model(x).view(3, 2), backend="aot_eager")
    cct.verify(model, fixed, (x,), search=False)


def test_gradients_are_compared_whatever_mode_the_caller_is_in():
    x = matrix()
    with torch.inference_mode():
        assert differences(torch.clone, torch.detach, x) == [("missing_tensor", "grad(arg0)")]


def test_only_a_compiled_candidate_has_the_reference_called_at_other_sizes():
    sizes = set()
    cct.verify(lambda x: sizes.add(x.shape) or x * 2, lambda x: x + x, matrix(), in_process=True)
    assert sizes == {(3, 4)}


def test_mistakes_are_refused():
    with pytest.raises(TypeError, match=r"cct\.verify the result"):
        cct.check(torch.compile(normalized()), (matrix(),))
    with pytest.raises(ValueError, match=r"compiler absent:f: .*No module named"):
        cct.check(torch.sin, (matrix(),), checks="compiled", compiler="absent:f")
    with pytest.raises(TypeError, match="not 3"):
        cct.verify(torch.sin, 3, matrix())
    with pytest.raises(ValueError, match="compiler has no effect with a candidate"):
        cct.verify(torch.sin, torch.sin, matrix(), compiler="inductor")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    model, other = normalized(), normalized()
    other[1].eps = 1.0
    for name, module in {"model.pt2": model, "other.pt2": other}.items():
        torch.export.save(torch.export.export(module, (matrix(),)), folder / name)
    script(model).save(folder / "script.pt")
    torch.save(model.state_dict(), folder / "weights.pt")
    return folder


def test_an_exported_program_is_either_side(saved):
    cct.verify(normalized(), saved / "model.pt2", matrix())
    cct.verify(torch.export.load(saved / "model.pt2"), normalized(), matrix())
    assert ("value_mismatch", "output") in differences(normalized(), saved / "other.pt2", matrix())
    with pytest.raises(ValueError, match=r"weights.pt: not from torch.export.save"):
        cct.verify(normalized(), saved / "weights.pt", matrix())


@pytest.mark.parametrize(
    ("words", "status", "text"),
    [
        ("script.pt model.pt2", 0, "1 pass"),
        ("model.pt2 other.pt2 --shape 3x4", 1, "output differs"),
        ("model.pt2 --compiler aot_eager", 0, "1 pass"),
    ],
)
def test_the_command_line_reads_an_exported_program(saved, words, status, text):
    run = python("-m", "cct", "verify", *words.split(), cwd=saved)
    assert (run.returncode, text in run.stdout) == (status, True), run.stdout + run.stderr


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (
            "script.pt model.pt2",
            "torch.export.save, which only Python can load. Run it with: python",
        ),
        ("script.pt weights.pt", "weights.pt: this is from torch.save, as a state_dict is"),
        ("script.pt --compiler inductor", "need python -m cct"),
    ],
)
def test_the_program_says_what_it_cannot_read(saved, words, text):
    command = [os.environ["CCT_PROGRAM"], "verify", *words.split(), "--shape", "3x4"]
    run = subprocess.run(command, cwd=saved, capture_output=True, text=True, check=False)
    assert (run.returncode, text in run.stderr) == (2, True), run.stderr


ON_TOY = """
import sys, cct, torch
from torch import nn
torch.ops.load_library(sys.argv[1])
x = torch.randn(3, 4, requires_grad=True)
for activation in (nn.Sigmoid(), nn.Tanh()):
    model = nn.Sequential(nn.Linear(4, 2), activation)
    report = cct.check(model, (x,), checks="device", device="toy", raise_exception=False)
    print({finding.node for finding in report.results[0].findings}, model[0].weight.device)
by_hand = lambda x: 2 * torch.sigmoid(2 * model[0](x)) - 1
print([cct.verify(model, by_hand, x, device=d, raise_exception=False).ok for d in (None, "toy")])
"""


def test_a_module_runs_on_a_device():
    run = python("-c", ON_TOY, os.environ["CCT_TOY_DEVICE"])
    expected = ["set() cpu", "{'aten::tanh_backward'} cpu", "[True, False]"]
    assert run.stdout.splitlines() == expected, run.stderr
    cct.check(normalized(), (matrix(),), checks="device", device="lazy")
