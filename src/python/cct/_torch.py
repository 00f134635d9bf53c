"""All that cct uses of PyTorch and that PyTorch does not promise to keep: its private names, the
patches to it, and the layout of its files. tests/python/test_torch.py tries each.

Dynamo and the fake tensors take seconds to import, so only the functions that need them do.
"""

import contextlib
import importlib
import inspect
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch.utils._pytree import (
    keystr,
    tree_flatten_with_path,
    tree_leaves,
    tree_map,
    tree_map_only,
    tree_unflatten,
)

__all__ = [
    "keystr",
    "tree_flatten_with_path",
    "tree_leaves",
    "tree_map",
    "tree_map_only",
    "tree_unflatten",
]

# Files.

FOLDER = f"{Path(torch.__file__).parent}/"
# Python calls LibTorch from these.
DISPATCH_FILES = (f"{FOLDER}_ops.py", f"{FOLDER}autograd/graph.py")
# The starts of the paths that only pass a call on.
PLUMBING_FILES = tuple(
    FOLDER + part
    for part in (
        *("_", "autograd/", "fx/", "library.py", "overrides.py", "utils/"),
        *("nn/modules/module.py", "nn/utils/stateless.py"),
    )
)
# Those between the code that asks for a symbolic size's value and the shape environment.
SYMBOL_FILES = tuple(FOLDER + part for part in ("fx/experimental/", "__init__.py", "_tensor.py"))
# Those of the layers and functions that models are made of.
LAYER_FILES = tuple(FOLDER + part for part in ("nn/", "functional.py", "distributions/", "signal/"))
# Those between the code that defines an operator and the dispatcher.
DEFINING_FILES = tuple(
    FOLDER + part
    for part in ("library.py", "_library/", "_ops.py", "_custom_op", "_classes.py", "utils/cpp_")
)


def is_home_of_modules(module: str) -> bool:
    """Whether this Python module has layers of torch.nn, or functions that they call."""
    return module == "torch" or module.startswith(("torch.nn.", "torch._C._nn"))


def _import(*modules: str) -> None:
    for module in modules:
        importlib.import_module(module)


def import_for_calls() -> None:
    """What a Python operator imports on its first call, real or fake."""
    _import("torch._dynamo", "sympy.tensor.tensor")
    _import("torch._subclasses.fake_tensor", "torch.fx.experimental.symbolic_shapes")


def import_for_compiling(backend: str) -> None:
    _import("torch._functorch.config", "torch._inductor.config", "torch._dynamo.repro.after_dynamo")
    if backend == "inductor":
        # It builds and runs a program for each instruction set.
        _import("torch._inductor.compile_fx")
        importlib.import_module("torch._inductor.cpp_builder").get_cpp_compiler()
        importlib.import_module("torch._inductor.cpu_vec_isa").pick_vec_isa()


# Operators.

_KEY_NAMES = ("", *torch._C.DispatchKey.__members__)


def operator_names() -> list[str]:
    return list(torch._C._dispatch_get_all_op_names())


def as_operator(subject: Any) -> Any:
    """The overload of a `custom_op`. Anything else is itself."""
    return subject._opoverload if is_custom_op(subject) else subject


def is_packet(subject: object) -> bool:
    return isinstance(subject, torch._ops.OpOverloadPacket)


def is_overload(subject: object) -> bool:
    return isinstance(subject, torch._ops.OpOverload)


def name_of_packet(packet: Any) -> str:
    return str(packet._qualified_op_name)


def overload_for(packet: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    return getattr(packet, torch._C._jit_resolve_packet(name_of_packet(packet), *args, **kwargs))


def schema_of(overload: Any) -> Any:
    return overload._schema


def has_custom_ops() -> bool:
    return bool(torch._library.custom_ops.OPDEFS)


def custom_ops() -> dict[str, Any]:
    return dict(torch._library.custom_ops.OPDEFS)


def is_custom_op(value: object) -> bool:
    return isinstance(value, torch._library.custom_ops.CustomOpDef)


def declaration_of(custom: Any) -> tuple[str, str, Any]:
    """A `custom_op`'s name, schema and tags."""
    return custom._qualname, custom._schema, [tag.name for tag in custom._tags]


def declare_custom_op(name: str, schema: str, tags: list[str]) -> Any:
    """With no function yet."""
    namespace, _, rest = name.partition("::")
    kind: Any = torch._library.custom_ops.CustomOpDef
    return kind(namespace, rest, schema, lambda: None, [getattr(torch.Tag, tag) for tag in tags])


def functions_given_to(custom: Any) -> dict[str, Any]:
    names = ("_init_fn", "_abstract_fn", "_backward_fn", "_setup_context_fn", "_vmap_fn")
    kernels = {
        device: inspect.getclosurevars(inspect.unwrap(wrapper)).nonlocals["fn"]
        for device, wrapper in custom._backend_fns.items()
    }
    return {"kernels": kernels} | {name: getattr(custom, name) for name in names}


def give_functions(custom: Any, functions: dict[str, Any]) -> None:
    for device, kernel in functions.pop("kernels").items():
        custom.register_kernel(device, kernel)
    if (rule := functions.pop("_vmap_fn")) is not None:
        custom.register_vmap(rule)
    vars(custom).update(functions)


def python_keys_of_each(operators: Iterable[str]) -> dict[str, list[str]]:
    """The dispatch keys on which Python has registered a kernel."""
    found: dict[str, list[str]] = {op: [] for op in operators}
    for entry in sorted(torch.library._impls):
        op, _, key = entry.replace("/", "::", 1).partition("/")
        found.get(op, []).append(key or "CompositeImplicitAutograd")
    return found


def python_keys_of(op: str) -> list[str]:
    prefix = op.replace("::", "/") + "/"
    keys = (key for key in _KEY_NAMES if prefix + key in torch.library._impls)
    return [key or "CompositeImplicitAutograd" for key in keys]


def functions_of(op: str) -> dict[str, object]:
    """The operator's "kernel", "fake" and "vmap" functions, as far as PyTorch keeps them."""
    custom = torch._library.custom_ops.OPDEFS.get(op)
    if custom is not None:
        return {"kernel": custom._init_fn, "fake": custom._abstract_fn, "vmap": custom._vmap_fn}
    entry = torch._library.simple_registry.singleton._data.get(op)
    fake = None if entry is None or entry.fake_impl.kernel is None else entry.fake_impl.kernel.func
    if inspect.isfunction(fake) and fake.__module__ == "torch.library":  # Its wrapper.
        fake = inspect.getclosurevars(fake).nonlocals.get("func")
    return {"fake": fake}


def node_of_registered_formula(op: str) -> str:
    name = op.replace("::", "_").replace(".", "_") + ("" if "." in op else "_default")
    return f"GeneratedBackwardFor_{name}Backward"


def formula_in(function: Any) -> object:
    """An autograd Function's backward. One from register_autograd has the user's in its closure."""
    info = inspect.getclosurevars(function.backward).nonlocals.get("info")
    return getattr(info, "_backward_fn", function.backward)


def let_higher_order_operators_through(key_name: str) -> None:
    """A patch. They dispatch in Python, and would find no kernel for that key."""
    key = torch._C._parse_dispatch_key(key_name)
    torch._ops._HIGHER_ORDER_OP_DEFAULT_FALLTHROUGH_DISPATCH_KEYS.append(key)
    for operator in torch._ops._higher_order_ops.values():
        operator.fallthrough(key)


# Tensors and modules.


class CompositeCompliantTensor(torch.Tensor):  # type: ignore[misc]
    """The type of cct's wrappers, for a guard to tell them by."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    # These two take the device from the dispatch key, and a wrapper's key has none.
    def new(self, *args: Any, **kwargs: Any) -> Any:
        return self._plain_like().new(*args, **kwargs)

    def new_tensor(self, *args: Any, **kwargs: Any) -> Any:
        return self._plain_like().new_tensor(*args, **kwargs)

    def _plain_like(self) -> Any:
        return torch.tensor([], dtype=self.dtype, device=self.device)


def is_transformed(tensor: Any) -> bool:
    """Whether it is batched, functional or otherwise no tensor to keep."""
    return bool(torch._C._functorch.is_functorch_wrapped_tensor(tensor)) or bool(
        torch._is_functional_tensor(tensor)
    )


def unseen_copy(tensor: Any) -> Any:
    """One that no mode hears of, and that has no history."""
    with (
        torch.inference_mode(False),
        torch._C._DisableTorchDispatch(),
        torch._C.DisableTorchFunction(),
    ):
        return tensor.detach().clone().requires_grad_(tensor.requires_grad)


def is_factory(function: object) -> bool:
    """Whether it is one of those that follow the default device."""
    from torch.utils._device import _device_constructors

    return function in _device_constructors()


def has_active_modes() -> bool:
    return bool(torch._C._len_torch_dispatch_stack() or torch._C._len_torch_function_stack())


def flattened(subclass: Any) -> tuple[dict[str, Any], Any]:
    """Its inner tensors and its metadata. Both are empty if it does not say what it holds."""
    names, metadata = getattr(subclass, "__tensor_flatten__", lambda: ((), ()))()
    inner = {name: getattr(subclass, name) for name in names}
    return {name: x for name, x in inner.items() if isinstance(x, torch.Tensor)}, metadata


def gradient_hooks(tensor: Any) -> list[Any]:
    return list((tensor._backward_hooks or {}).values())


def dispatches_to_python(tensor: Any) -> bool:
    return bool(torch._C._dispatch_keys(tensor).has(torch._C.DispatchKey.Python))


def is_subclass(value: object) -> bool:
    return isinstance(value, torch.Tensor) and dispatches_to_python(value)


def operator_that_no_class_took(error: BaseException) -> str | None:
    """If the error means that every class has returned NotImplemented. Empty for a function."""
    text = str(error) if isinstance(error, TypeError) else ""
    if not text.startswith(("Multiple dispatch failed", "no implementation found")):
        return None
    return (
        "" if "__torch_function__" in text else re.sub(r"^torch\._?ops\.", "", text.split("'")[1])
    )


def has_torch_function(subclass: Any) -> bool:
    """Whether its class has one of its own."""
    owner = next(kind for kind in type(subclass).__mro__ if "__torch_function__" in vars(kind))
    disabled = torch._C._disabled_torch_function_impl
    return owner is not torch.Tensor and vars(owner)["__torch_function__"] is not disabled


def shares_memory(a: Any, b: Any) -> bool:
    return bool(torch._C._is_alias_of(a, b))


def without_dispatch_key(key_name: str) -> Any:
    keys = torch._C.DispatchKeySet(torch._C._parse_dispatch_key(key_name))
    return torch._C._ExcludeDispatchKeyGuard(keys)


def hollow_instance(kind: Any, like: Any) -> Any:
    """Of a subclass that has a `__torch_dispatch__`."""
    return torch.Tensor._make_wrapper_subclass(
        kind, like.shape, dtype=like.dtype, device=like.device
    )


def make_parameter(tensor: Any) -> None:
    """A patch. A new Parameter would be another leaf than the one that cct differentiates by."""
    tensor.__class__ = torch.nn.Parameter


def parameter_table(module: Any) -> dict[str, Any]:
    """The one in which the module's own code looks them up."""
    table: dict[str, Any] = module._parameters
    return table


def buffer_table(module: Any) -> dict[str, Any]:
    table: dict[str, Any] = module._buffers
    return table


def is_compiled(subject: object) -> bool:
    # A compiled module loses the first on its way to another process.
    return hasattr(subject, "get_compiler_config") or uncompiled_module(subject) is not subject


def is_compiled_in_place(module: Any) -> bool:
    return module._compiled_call_impl is not None


def parts_of_compiled(function: Any) -> tuple[Any, Any] | None:
    """What compiled it and what was compiled, if torch.compile returned this very function."""
    if not is_compiled(function) or not function.__code__.co_filename.startswith(FOLDER):
        return None
    held = inspect.getclosurevars(function).nonlocals
    return (held["self"], held["fn"]) if {"self", "fn"} <= held.keys() else None


def uncompiled_module(subject: Any) -> Any:
    return getattr(subject, "_orig_mod", subject)


def uncompiled_path(path: str) -> str:
    """A parameter's name, as it is without torch.compile."""
    return path.replace("_orig_mod.", "")


# Fake tensors.


@contextlib.contextmanager
def fake_mode(symbolic: bool) -> Iterator[Any]:
    """One that is not entered yet."""
    from torch._dispatch.python import enable_python_dispatcher
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.fx.experimental import symbolic_shapes

    # A patch. That list only trims the stacks in a log, and takes a second of imports to make.
    with (
        mock.patch.object(symbolic_shapes, "uninteresting_files", set, create=True),
        # As under torch.compile. Some of the C++ kernels, such as pad's, take no symbolic size.
        enable_python_dispatcher() if symbolic else contextlib.nullcontext(),
    ):
        mode = FakeTensorMode(
            shape_env=symbolic_shapes.ShapeEnv(duck_shape=False),
            static_shapes=not symbolic,
            allow_non_fake_inputs=True,
        )
        # Symbols die with their mode, so an entry for them costs more than it ever saves.
        mode.cache_enabled = mode.cache_enabled and not symbolic
        yield mode


def no_made_up_devices() -> contextlib.ExitStack:
    """A patch. On a machine with no GPU, a fake mode makes one up for good. The next backward then
    starts a thread for it, and no fork can differentiate after that."""
    scope = contextlib.ExitStack()
    for name in ("_ensureCUDADeviceGuardSet", "_ensureXPUDeviceGuardSet"):
        scope.enter_context(mock.patch.object(torch._C, name, lambda: None, create=True))
    return scope


def has_no_data(value: object) -> bool:
    """Whether it is a fake, functional or Meta tensor."""
    from torch._subclasses.fake_tensor import is_fake

    return isinstance(value, torch.Tensor) and bool(value.is_meta or is_fake(value))


def fake_from_meta(mode: Any, meta: Any, device: Any) -> Any:
    return mode.fake_tensor_converter.from_meta_and_device(mode, meta, device)


def watch_for_pins(mode: Any, on_pin: Callable[[], None]) -> None:
    """A patch. It tells whenever a symbolic size of the mode's is taken for a number."""
    import sympy

    evaluate = mode.shape_env.evaluate_expr

    def watching(expression: Any, *args: Any, **kwargs: Any) -> Any:
        value = evaluate(expression, *args, **kwargs)
        # A comparison is a guard, and no sympy.Expr.
        if isinstance(expression, sympy.Expr) and expression.free_symbols:
            on_pin()
        return value

    mode.shape_env.evaluate_expr = watching


# torch.compile.

Backend = Callable[..., Any]


def has_imported_dynamo() -> bool:
    return "torch._dynamo" in sys.modules


def compile_settings() -> list[Any]:
    """Context managers, under which a comparison with eager means something."""
    import torch._dynamo
    import torch._functorch.config
    import torch._inductor.config

    return [
        # Dynamo must not give up quietly and leave the work to eager.
        torch._dynamo.config.patch(
            suppress_errors=False, recompile_limit=1024, accumulated_recompile_limit=1024
        ),
        # The keys of these caches leave out a custom operator's formulas, which may have changed.
        torch._functorch.config.patch(enable_autograd_cache=False),
        torch._inductor.config.patch(fx_graph_cache=False),
        # Eager's random numbers, and no pool of threads or processes in a forked worker.
        torch._inductor.config.patch(fallback_random=True, compile_threads=1),
    ]


def compile_configs() -> dict[str, bytes]:
    """Those that are imported, by their modules' names."""
    names = ("torch._dynamo.config", "torch._functorch.config", "torch._inductor.config")
    return {name: sys.modules[name].save_config() for name in names if name in sys.modules}


def load_compile_configs(configs: dict[str, bytes]) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of each deprecated setting, though it is as it was.
        for name, saved in configs.items():
            importlib.import_module(name).load_config(saved)


def dropout_on_eagers_strides() -> Any:
    """A patch. A mask is drawn in the order of memory, which Inductor 2.8 was free to change."""
    from torch._inductor import lowering

    dropout = torch.ops.aten.native_dropout.default
    constraint = lowering.maybe_layout_constraints(dropout) or lowering.constrain_to_fx_strides
    return mock.patch.dict(lowering._maybe_layout_constraints, {dropout: constraint})


def before_every_backend(compile_graph: Callable[[str, Backend, Any, Any], Any]) -> Any:
    """A patch. The function gets the backend's name, the backend, the graph and its inputs."""
    from torch._dynamo.repro.after_dynamo import WrapBackendDebug

    usual = WrapBackendDebug.__call__

    def intercept(wrapper: Any, module: Any, inputs: Any, **kwargs: Any) -> Any:
        def backend(part: Any, its_inputs: Any) -> Any:
            return usual(wrapper, part, its_inputs, **kwargs)

        name = str(wrapper._compiler_name or getattr(wrapper, "__name__", "backend"))
        return compile_graph(name, backend, module, inputs)

    return mock.patch.object(WrapBackendDebug, "__call__", intercept)


def backend_named(name: str) -> Any:
    return importlib.import_module("torch._dynamo").lookup_backend(name)


def example_value_of(node: Any) -> object:
    return node.meta.get("example_value")


def wrapped_by_dynamo(error: BaseException) -> BaseException | None:
    inner = getattr(error, "inner_exception", None)
    return inner if isinstance(inner, BaseException) else None


def refusal_to_capture(error: BaseException) -> BaseException | None:
    """What Dynamo said, if the error means that it cannot capture the code whole."""
    from torch._dynamo import exc
    from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

    cause = wrapped_by_dynamo(error) or error
    is_refusal = isinstance(cause, exc.Unsupported | exc.UserError | GuardOnDataDependentSymNode)
    return cause if isinstance(error, exc.TorchDynamoException) and is_refusal else None
