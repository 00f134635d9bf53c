"""torch.compile under `compiled`, `stages`, `verify` and the fuzzer."""

import json
import os
from pathlib import Path
from unittest import mock

import pytest
import torch
from torch import nn

import backends
import cct
from support import findings, matrix, python

# The backend, and its first finding's rule, tensor and node.
PLANTED = [
    ("wrong_node", "value_mismatch", "output", "torch.sin"),
    ("wrong_gradient", "value_mismatch", "grad(x)", "torch.sin"),
    ("dropped_gradient", "missing_tensor", "grad(gain)", "torch.mul"),
    ("lost_update", "value_mismatch", "after(total)", "Tensor.add_"),
    ("fixed_size", "value_mismatch", "output", "torch.div"),
    ("throws", "throws_when_compiled", "the candidate", "torch.sin"),
]


def notes(finding):
    return " ".join(note.text for note in finding.notes)


def checked(subject, args, check, compiler, **options):
    return cct.check(
        subject, args, checks=check, compiler=compiler, raise_exception=False, **options
    )


@pytest.mark.parametrize(("backend", "rule", "at", "node"), PLANTED)
def test_verify_names_the_stage_and_the_node(backend, rule, at, node):
    x = matrix()
    model = backends.Net()
    compiled = torch.compile(model, backend=getattr(backends, backend))
    first = findings(cct.verify(model, compiled, (x,), raise_exception=False))[0]
    assert (first.rule, first.at, first.node) == (rule, at, node)
    assert "The first stage to go wrong is planted" in notes(first)
    assert ("a second size" in notes(first)) == (backend == "fixed_size")
    assert first.frames[0].file == backends.__file__
    assert node.split(".")[1] + "(" in first.frames[0].source


@pytest.mark.parametrize(("backend", "rule", "at", "node"), PLANTED)
def test_stages_has_the_stage_for_a_phase(backend, rule, at, node):
    x = matrix()
    wrong, first, *_ = findings(checked(backends.Net(), (x,), "stages", getattr(backends, backend)))
    assert (wrong.rule, wrong.phase, wrong.node) == ("wrong_node", "planted", node)
    assert wrong.message.startswith("The backward of") == backend.endswith("gradient")
    assert (first.rule, first.at, first.phase) == (rule, at, "planted")
    assert wrong.fix == first.fix
    assert first.fix.startswith("look at how planted compiles") and node in first.fix


def test_verify_takes_the_check_stages_too():
    model = backends.Net()
    compiled = torch.compile(model, backend=backends.wrong_node)
    report = cct.verify(model, compiled, (matrix(),), checks="stages", raise_exception=False)
    assert (findings(report)[0].rule, findings(report)[0].phase) == ("wrong_node", "planted")


def test_a_training_step_is_compiled_for_no_inference():
    wants_gradients = []

    def backend(module, inputs):
        wants_gradients.append(any(getattr(x, "requires_grad", False) for x in inputs))
        return module.forward

    model = backends.Net()
    cct.verify(model, torch.compile(model, backend=backend), (matrix(),), in_process=True)
    assert wants_gradients == [True, True]  # For the first size, and for any.


def test_the_mended_twin_passes():
    model = backends.Net()
    assert checked(model, (matrix(),), "compiled,stages", backends.sound).ok
    cct.verify(model, torch.compile(model, backend=backends.sound), (matrix(),))


@pytest.mark.parametrize("batch", [2, 4])
def test_a_second_size_is_found_for_an_awkward_batch(batch):
    args = (torch.randn(batch, 4),)
    assert not checked(backends.Net(), args, "compiled", backends.fixed_size).ok
    assert checked(backends.Net(), args, "compiled", backends.fixed_size, sizes="static").ok


def test_a_node_is_found_past_a_graph_break():
    def broken(x):
        y = x.exp()
        torch._dynamo.graph_break()
        return torch.sin(y + 1).cos()

    first = findings(checked(broken, (matrix(),), "compiled", backends.wrong_node))[0]
    assert first.node == "torch.sin"


def test_a_reference_may_use_torch_compile_itself():
    def branching(x):
        return torch.sin(torch.cond(x.sum() > 0, torch.exp, torch.cos, (x,)))

    compiled = torch.compile(branching, backend=backends.wrong_node)
    report = cct.verify(branching, compiled, (matrix(),), raise_exception=False)
    assert findings(report)[0].node == "torch.sin"


def test_a_fault_of_dynamos_is_its_own():
    def unfaithful(x):
        return x * (2 if torch.compiler.is_compiling() else 3)

    first = findings(checked(unfaithful, (matrix(),), "stages", "aot_eager"))[0]
    assert (first.phase, first.node) == ("dynamo", "")
    assert first.fix.startswith("keep that code from Dynamo")


def test_a_wrong_decomposition_is_aot_autograds():
    from torch._inductor.decomposition import select_decomp_table

    def swish(x):
        return nn.functional.silu(x + 1) * 2

    table = {**select_decomp_table(), torch.ops.aten.silu.default: torch.sigmoid}
    with mock.patch("torch._inductor.compile_fx.select_decomp_table", return_value=table):
        first = findings(checked(swish, (matrix(),), "stages", "inductor", sizes="static"))[0]
        assert checked(swish, (matrix(),), "stages", "inductor", stages="dynamo").ok
    assert (first.phase, first.node) == ("aot_autograd", "torch.nn.functional.silu")


def test_a_wrong_lowering_is_inductors():
    from torch._inductor.lowering import lowerings

    aten = torch.ops.aten
    cosine = lowerings[aten.cos.default]
    with mock.patch.dict(
        lowerings, {aten.sin.default: lambda x: cosine(lowerings[aten.neg.default](x))}
    ):
        report = cct.check(
            lambda x: (x + 1).sin() * 2, (matrix(),), checks="stages", raise_exception=False
        )
    assert (findings(report)[0].phase, findings(report)[0].node) == ("inductor", "Tensor.sin")


@pytest.fixture
def three_threads():
    usual = torch.get_num_threads()
    torch.set_num_threads(3)
    torch.randn(1 << 20).sin()  # Starts OpenMP's pool, which a forked worker lacks.
    yield
    torch.set_num_threads(usual)


def test_inductors_parallel_loops_are_run(three_threads):
    from torch._inductor.codegen.cpp import WorkSharing

    def total(x):
        return x.sin().sum()

    def third_thread_dies(self, threads, parallel=WorkSharing.parallel):
        parallel(self, threads)
        self.code.writeline("if (omp_get_thread_num() == 2) __builtin_trap();")

    args = (torch.rand(1 << 16),)
    cct.verify(total, torch.compile(total), args)
    with mock.patch.object(WorkSharing, "parallel", third_thread_dies):
        report = cct.verify(total, torch.compile(total), args, raise_exception=False)
    assert report.results[0].verdict == "crash"


def convolutional():
    layers = [nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Dropout(0.1)]
    layers += [nn.Conv2d(16, 16, 3, padding=1), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(144, 5)]
    return nn.Sequential(*layers), torch.randn(4, 3, 8, 8, requires_grad=True)


def transformer():
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    return nn.Sequential(nn.Embedding(11, 8), layer, nn.Linear(8, 11)), torch.randint(11, (3, 5))


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
@pytest.mark.parametrize("make", [convolutional, transformer])
def test_a_network_in_training_passes(make, backend):
    torch.manual_seed(0)
    model, x = make()
    result = cct.verify(model, torch.compile(model, backend=backend), (x,)).results[0]
    assert (result.verdict, result.reason) == ("pass", "")


def test_inductors_long_sums_are_no_fault():
    """The pooling gives the normalization's backward thousands of nearly equal terms to add."""
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.AdaptiveAvgPool2d(1)]
    model = nn.Sequential(*layers)
    result = cct.verify(model, torch.compile(model), torch.randn(8, 3, 32, 32)).results[0]
    assert result.verdict == "pass"


def test_a_compiler_that_compiled_nothing_is_no_pass():
    disabled = torch.compiler.disable(lambda x: x.sin())
    (result,) = checked(lambda x: disabled(x=x), (matrix(),), "compiled", "aot_eager").results
    assert result.verdict == "unchecked"
    assert "captured no graph" in result.reason


@torch.library.custom_op("compiling::rows", mutates_args=())
def rows(x: torch.Tensor, faulty: bool) -> torch.Tensor:
    return x.sum(1)


@rows.register_fake
def _(x, faulty):
    return x.new_empty(x.shape[1 if faulty else 0])


rows.register_autograd(
    lambda ctx, grad: (grad[:, None].expand(ctx.sizes), None),
    setup_context=lambda ctx, inputs, output: setattr(ctx, "sizes", inputs[0].shape),
)


def test_an_operator_is_traced_through_its_fake_kernel_and_formula():
    assert checked(rows, (matrix(), False), "compiled", "aot_eager").ok
    first = findings(checked(rows, (matrix(), True), "compiled", "aot_eager"))[0]
    assert (first.rule, first.node) == ("throws_when_compiled", "compiling::rows")
    assert first.fix.startswith("run cct.check on compiling::rows.")


ON_TOY = """
import sys, types, backends, cct, torch
torch.ops.load_library(sys.argv[1])
toy = types.ModuleType("toy")  # Dynamo asks for a device's module.
toy.is_available = toy.is_initialized = lambda: True
toy.current_device = lambda: 0
torch._register_device_module("toy", toy)
def tanh(x):  # The device's own has a wrong backward.
    return 2 * torch.sigmoid(2 * x) - 1
by_hand = backends.editing(torch.tanh, backends.becomes(tanh))
x = torch.randn(3, 4, requires_grad=True)
for backend, device in [("aot_eager", "toy"), (by_hand, None), (by_hand, "toy")]:
    function = lambda x: torch.tanh(x + 1) * 2
    compiled = torch.compile(function, backend=backend)
    report = cct.verify(function, compiled, x, device=device, raise_exception=False)
    print(report.ok, *(finding.node for finding in report.results[0].findings))
"""


def test_both_sides_run_on_a_device():
    run = python("-c", ON_TOY, os.environ["CCT_TOY_DEVICE"])
    assert run.stdout.splitlines() == ["True", "True", "False torch.tanh"], run.stderr


def command(*words, cwd):
    return python("-m", "cct", *words, cwd=cwd)


def test_the_command_line_takes_a_backend_by_name_or_by_function(tmp_path):
    words = ["check", "aten::sin/matrix/float32", "nn.Linear/batch/float32", "--checks", "compiled"]
    assert command(*words, "--compiler", "aot_eager", cwd=tmp_path).returncode == 0
    run = command(*words, "--compiler", "backends:wrong_sine", "--repro", "out", cwd=tmp_path)
    assert (run.returncode, run.stdout.count("node aten::sin")) == (1, 1), run.stdout + run.stderr
    (script,) = (tmp_path / "out").glob("*.py")
    assert "Tensor-likes are not close" in python(script).stderr

    run = command(*words, "--compiler", "inducter", cwd=tmp_path)
    assert (run.returncode, "Did you mean 'inductor'?" in run.stderr) == (2, True)


def test_the_fuzzer_shrinks_a_failure_to_a_script_that_needs_only_pytorch(tmp_path):
    words = ["fuzz", "--checks", "compiled", "--import", "backends", "--ops", "sin,mul,exp"]
    words += ["--dtypes", "float32", "--stop-at-first", "--programs", "10"]
    assert command(*words[:-1], "3", "--compiler", "aot_eager", cwd=tmp_path).returncode == 0
    run = command(*words, "--compiler", "wrong_sine", cwd=tmp_path)
    assert run.returncode == 1, run.stdout + run.stderr

    (saved,) = (tmp_path / "fuzz-findings").glob("*.json")
    assert [node["op"] for node in json.loads(saved.read_text())["nodes"]] == ["aten::sin"]
    replay = command("fuzz", "--import", "backends", "--replay", saved, cwd=tmp_path)
    assert "node aten::sin" in replay.stdout

    script = saved.with_suffix(".py")
    assert "cct" not in script.read_text().replace(str(Path(backends.__file__).parent), "")
    assert "not close" in python(script).stderr
    script.write_text(script.read_text().replace("'wrong_sine'", "'aot_eager'"))
    assert python(script).returncode == 0
