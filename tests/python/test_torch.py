"""What cct assumes of PyTorch's private parts. A failure here names what a release has changed."""

import ast
import contextlib
import functools
import inspect
import sys
from pathlib import Path

import pytest
import torch

import cct
from cct import _torch, _torch_errors
from cct._process import native

PACKAGE = Path(cct.__file__).parent


@torch.library.custom_op("assumed::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2


@twice.register_fake
def twice_fake(x):
    return x * 2


def twice_formula(ctx, grad):
    return grad * 2


def twice_batched(info, dims, x):
    return x * 2, dims[0]


twice.register_autograd(twice_formula)
twice.register_vmap(twice_batched)


@torch.library.custom_op("assumed::no_fake", mutates_args=())
def no_fake(x: torch.Tensor) -> torch.Tensor:
    return x * 2


@torch.library.custom_op("assumed::returns_its_input", mutates_args=())
def returns_its_input(x: torch.Tensor) -> torch.Tensor:
    return x


library = torch.library.Library("assumed", "FRAGMENT")
library.define("bare(Tensor x) -> Tensor")
library.impl("bare", torch.clone, "CPU")
torch.library.register_fake("assumed::bare", twice_fake)


class OldStyle(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, grad):
        return grad * 2


def error_of(function, *args):
    with pytest.raises(Exception) as raised:
        function(*args)
    return raised.value


def compiled(function, backend="eager"):
    torch.compiler.reset()
    return torch.compile(function, backend=backend, fullgraph=True)


def private_names_in(path):
    tree = ast.parse(path.read_text())
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            is_own = ast.unparse(node.value) in ("self", "state", "side", "like", "sys", "os")
            names = [] if is_own else [node.attr]
        elif isinstance(node, ast.Import | ast.ImportFrom):
            module = getattr(node, "module", None) or node.names[0].name
            imported = [*module.split("."), *(alias.name for alias in node.names)]
            names = imported if module.startswith("torch") else []
        elif isinstance(node, ast.Constant) and str(node.value).startswith("torch._"):
            names = [node.value.removeprefix("torch.")]
        else:
            names = []
        yield from (name for name in names if name.startswith("_") and not name.endswith("__"))


def test_no_other_module_uses_a_private_name():
    found = {path.name: list(private_names_in(path)) for path in PACKAGE.glob("*.py")}
    assert "_dispatch_keys" in found.pop("_torch.py")
    assert {name: names for name, names in found.items() if names} == {}


def test_every_function_is_tried_here():
    tried = Path(__file__).read_text() + inspect.getsource(cct._process)
    for module in (_torch, _torch_errors):
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__ and not name.startswith("_"):
                assert f".{name}(" in tried


def test_the_files_are_there():
    for path in (*_torch.DISPATCH_FILES, *_torch.SYMBOL_FILES, *_torch.PLUMBING_FILES[1:]):
        assert Path(path).exists()
    for start in (*_torch.LAYER_FILES, *_torch.DEFINING_FILES):
        assert any(Path(start).parent.glob(f"{Path(start).name}*"))
    assert _torch.is_home_of_modules(torch.nn.GRU.__module__)
    assert _torch.is_home_of_modules(torch.nn.functional.gelu.__module__)


def test_nothing_is_left_to_import_in_a_worker():
    _torch.import_for_calls()
    _torch.import_for_compiling("inductor")
    assert {"torch._dynamo", "torch._inductor.compile_fx"} <= set(sys.modules)


def test_operators_and_their_names():
    assert "assumed::twice" in _torch.operator_names()
    overload = _torch.as_operator(twice)
    assert overload is torch.ops.assumed.twice.default
    assert _torch.is_overload(overload) and not _torch.is_packet(overload)
    assert _torch.is_packet(torch.ops.aten.sum) and not _torch.is_overload(torch.ops.aten.sum)
    assert _torch.name_of_packet(torch.ops.aten.sum) == "aten::sum"
    chosen = _torch.overload_for(torch.ops.aten.sum, (torch.ones(2), [0]), {"keepdim": True})
    assert _torch.schema_of(chosen).overload_name == "dim_IntList"


def test_what_python_has_registered():
    assert _torch.has_custom_ops()
    assert _torch.python_keys_of("assumed::bare").count("CPU") == 1
    functions = _torch.functions_of("assumed::twice")
    assert [f.__name__ for f in functions.values()] == ["twice", "twice_fake", "twice_batched"]
    assert _torch.functions_of("assumed::bare")["fake"].__name__ == "twice_fake"


def test_a_custom_op_is_made_again_from_its_parts():
    assert _torch.custom_ops()["assumed::twice"] is twice and _torch.is_custom_op(twice)
    assert "CPU" in _torch.python_keys_of_each(["assumed::bare"])["assumed::bare"]
    name, schema, tags = _torch.declaration_of(twice)
    again = _torch.declare_custom_op(f"{name}_again", schema, tags)
    _torch.give_functions(again, _torch.functions_given_to(twice))
    x = torch.ones(2, requires_grad=True)
    assert torch.autograd.grad(again(x).sum(), x)[0].tolist() == again(x).tolist() == [2, 2]
    assert _torch.functions_of(f"{name}_again") == _torch.functions_of(name)


def test_transforms_and_modes_are_told():
    x, transformed = torch.ones(2, requires_grad=True), []
    torch.vmap(lambda y: transformed.append(_torch.is_transformed(y)) or y)(x)
    assert transformed == [True] and not _torch.is_transformed(x)
    with _torch.fake_mode(symbolic=False) as mode, mode:
        assert _torch.has_active_modes()
        assert _torch.has_no_data(torch.ones(2)) and not _torch.has_no_data(x)
        copy = _torch.unseen_copy(x)
    assert type(copy) is torch.Tensor and copy.is_leaf and copy.requires_grad
    assert not _torch.has_active_modes()


def test_the_compilers_settings_are_carried():
    _torch.import_for_compiling("eager")
    assert _torch.has_imported_dynamo()
    with torch._dynamo.config.patch(specialize_int=True):
        configs = _torch.compile_configs()
    with torch._dynamo.config.patch(specialize_int=False):
        _torch.load_compile_configs(configs)
        assert torch._dynamo.config.specialize_int


def test_a_formula_is_found_by_its_node():
    node = twice(torch.ones(2, requires_grad=True)).grad_fn
    assert type(node).__name__ == _torch.node_of_registered_formula("assumed::twice")
    assert _torch.formula_in(node._forward_cls) is twice_formula
    assert _torch.formula_in(OldStyle) is OldStyle.backward


def test_higher_order_operators_pass_the_router(tmp_path):
    x = torch.ones(2)
    recording = native.OpenRecording(str(tmp_path / "calls.jsonl"), "assumed::*", 1)
    try:
        y = torch.ops.higher_order.cond(x.sum() > 0, torch.sin, torch.cos, (x,))
    finally:
        recording.stop()
    assert torch.equal(y, x.sin())


def test_tensors_and_modules():
    from torch.testing._internal.two_tensor import TwoTensor

    x = torch.ones(2, requires_grad=True)
    assert _torch.dispatches_to_python(TwoTensor(torch.ones(2), torch.ones(2)))
    assert list(_torch.flattened(TwoTensor(torch.ones(2), torch.ones(2)))[0]) == ["a", "b"]
    assert not _torch.dispatches_to_python(x) and not _torch.is_subclass(x)
    x.register_hook(torch.neg)
    assert _torch.gradient_hooks(x) == [torch.neg]
    _torch.make_parameter(x)
    assert isinstance(x, torch.nn.Parameter)

    compiled = torch.nn.ReLU()
    assert not _torch.is_compiled_in_place(compiled)
    compiled.compile()
    assert _torch.is_compiled_in_place(compiled)

    norm = torch.nn.BatchNorm1d(2)
    _torch.parameter_table(norm)["weight"] = _torch.buffer_table(norm)["running_var"] = x
    assert norm.weight is x and norm.running_var is x
    wrapped = torch.compile(norm)
    assert _torch.is_compiled(wrapped) and _torch.is_compiled(torch.compile(lambda x: x))
    assert not _torch.is_compiled(norm)
    compiler, function = _torch.parts_of_compiled(
        torch.compile(torch.nn.functional.relu, backend="eager")
    )
    assert _torch.is_compiled(compiler(function)) and compiler(function)(-x.abs()).eq(0).all()
    assert _torch.parts_of_compiled(torch.nn.functional.relu) is None
    assert _torch.uncompiled_module(wrapped) is norm
    assert [_torch.uncompiled_path(name) for name, _ in wrapped.named_parameters()] == [
        "weight",
        "bias",
    ]


def test_a_pinned_size_is_seen_and_a_guard_is_not():
    pins = []
    with _torch.fake_mode(symbolic=True) as mode:
        fake = _torch.fake_from_meta(mode, torch.ones(3, device="meta"), torch.device("cpu"))
        assert fake.is_cpu and fake.shape == (3,)
        size = mode.from_tensor(torch.ones(5)).shape[0]
        _torch.watch_for_pins(mode, lambda: pins.append(True))
        assert size > 3 and not pins
        assert int(size) == 5 and pins


def test_every_backend_is_intercepted():
    seen = []

    def intercept(name, backend, module, inputs):
        call = next(node for node in module.graph.nodes if node.op == "call_method")
        seen.append((name, _torch.example_value_of(call).shape))
        assert _torch.backend_named("eager")(module, inputs)(torch.zeros(2))[0].sum() == 2
        return backend(module, inputs)

    with contextlib.ExitStack() as scope:
        for setting in [*_torch.compile_settings(), _torch.before_every_backend(intercept)]:
            scope.enter_context(setting)
        assert compiled(lambda x: x.cos(), "aot_eager")(torch.zeros(2)).sum() == 2
    assert seen == [("aot_eager", (2,))]


def test_dropout_keeps_its_strides():
    from torch._inductor.lowering import maybe_layout_constraints

    with _torch.dropout_on_eagers_strides():
        assert maybe_layout_constraints(torch.ops.aten.native_dropout.default) is not None


def test_dynamos_refusal_is_told_from_a_backends_error():
    def broken(module, inputs):
        raise ValueError("planted")

    x = torch.ones(2)
    refusal = _torch.refusal_to_capture(error_of(compiled(lambda x: x if x.sum() else -x), x))
    assert "Hint:" in str(refusal) and "Hint:" not in _torch_errors.without_hints(refusal)
    failure = error_of(compiled(lambda x: x.sin(), broken), x)
    assert _torch.refusal_to_capture(failure) is None
    assert str(_torch.wrapped_by_dynamo(failure)) == "planted"


def test_the_gist_of_an_error_on_fake_tensors():
    error = error_of(compiled(lambda x: torch.mm(x, x)), torch.ones(2, 3))
    gist = _torch_errors.gist(error)
    assert "fails on fake tensors" in gist and "\n" not in gist


class NoBackward(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2


def with_backward(function):
    return lambda x: function(x.requires_grad_()).sum().backward()


def on_fakes(function):
    with _torch.fake_mode(symbolic=False) as mode:
        x = mode.from_tensor(torch.ones(2))
        with mode:
            function(x)


def offloaded(function):
    def call(x):
        with torch.autograd.graph.save_on_cpu():
            return function(x)

    return call


def test_factories_are_known():
    assert _torch.is_factory(torch.arange) and not _torch.is_factory(torch.zeros_like)


@pytest.mark.parametrize(
    ("kind", "transform", "function"),
    [
        ("NoFakeKernel", None, no_fake),
        ("FakeHasNoValues", None, lambda x: bool(x.sum() > 0)),
        ("FakeHasNoValues", None, lambda x: x.numpy()),
        ("NoBackwardMethod", with_backward, NoBackward.apply),
        ("NumberIsNoTensor", functools.partial, lambda x: torch.ops.aten.rsub.Tensor(x, 1.5)),
        ("ReturnsAlias", functools.partial, returns_its_input),
        ("RefusesHooks", offloaded, torch.func.grad(torch.sum)),
        ("GapOfTransform", torch.vmap, OldStyle.apply),
        ("GapOfTransform", torch.vmap, torch.rand_like),
        ("BeyondVmap", torch.vmap, lambda x: x.masked_select(x > 0)),
        ("BeyondFunctionalization", torch.func.functionalize, OldStyle.apply),
    ],
)
def test_pytorch_words_its_errors_as_cct_expects(kind, transform, function):
    if transform is None:
        error = error_of(on_fakes, function)
    else:
        error = error_of(transform(function), torch.ones(2, 2))
    assert kind in native.kinds_of_error(f"{error} ({type(error).__name__})")


def test_no_device_is_made_up():
    usual = vars(torch._C).get("_ensureCUDADeviceGuardSet")
    with _torch.no_made_up_devices():
        assert torch._C._ensureCUDADeviceGuardSet is not usual
    assert vars(torch._C).get("_ensureCUDADeviceGuardSet") is usual


class Declining(torch.Tensor):
    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return NotImplemented


class DecliningTwice(Declining):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        return NotImplemented


def test_a_class_that_declines_a_call():
    x = _torch.hollow_instance(Declining, torch.ones(2))
    assert _torch.operator_that_no_class_took(error_of(torch.sin, x)) == "aten.sin.default"
    assert _torch.operator_that_no_class_took(error_of(torch.sin, 1)) is None
    assert not _torch.has_torch_function(x)
    y = _torch.hollow_instance(DecliningTwice, x)
    assert _torch.has_torch_function(y)
    for function in (torch.sin, torch.nn.functional.relu):
        assert _torch.operator_that_no_class_took(error_of(function, y)) == ""
    with _torch.without_dispatch_key("Python"):
        assert torch.empty_like(x).shape == (2,)


def test_a_view_shares_memory():
    x = torch.ones(2)
    assert _torch.shares_memory(x, x[1:])
    assert not _torch.shares_memory(x, x.clone())
