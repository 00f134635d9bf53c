"""What PyTorch does to a tensor in Python, beside calling operators on it.

Each function takes an instance or a plain tensor, and returns what must have the same values.
"""

import contextlib
import copy
import io
import pickle
import sys
import traceback
from collections.abc import Callable
from typing import Any

import torch

from cct import _registrations, _torch
from cct._process import native, no_logging
from cct._refusals import Lacks
from cct._subclass import inner_tensors, own_classes


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise RuntimeError(otherwise)


def _is_of_class(result: Any, like: Any) -> Any:
    is_kept = type(result) is type(like) or not _torch.is_subclass(like)
    _require(is_kept, f"it comes back as a {type(result).__name__}, not a {type(like).__name__}")
    return result


def _is_new(result: Any, x: Any) -> Any:
    held = [max(inner_tensors(y), key=torch.numel, default=y) for y in (_is_of_class(result, x), x)]
    _require(not _torch.shares_memory(*held), "what comes back shares the original's memory")
    return result


def _is_a_copy(result: Any, x: Any) -> Any:
    _require(result.requires_grad == x.requires_grad, "requires_grad does not survive it")
    return _is_new(result, x)


def deepcopy(x: Any) -> Any:
    return _is_a_copy(copy.deepcopy(x), x)


def save(x: Any) -> Any:
    try:
        pickle.dumps(type(x))
    except (pickle.PicklingError, AttributeError):
        raise Lacks("a name that pickle can import the class by") from None
    file = io.BytesIO()
    torch.save(x, file)
    file.seek(0)
    return _is_a_copy(torch.load(file, weights_only=False), x)


def parameter(x: Any) -> Any:
    made = _is_of_class(torch.nn.Parameter(x, requires_grad=x.requires_grad), x)
    _require(isinstance(made, torch.nn.Parameter), "what comes back is no Parameter")
    _require(made.requires_grad == x.requires_grad, "requires_grad does not survive it")
    return made


def _require_flatten(x: Any) -> None:
    if not (hasattr(x, "__tensor_flatten__") and hasattr(x, "__tensor_unflatten__")):
        raise Lacks("__tensor_flatten__ and __tensor_unflatten__")


def _another(part: Any) -> Any:
    return flatten(part) if _torch.is_subclass(part) else copy.deepcopy(part.detach())


def flatten(x: Any) -> Any:
    if not _torch.is_subclass(x):
        return x
    _require_flatten(x)
    names, context = x.__tensor_flatten__()
    parts = {name: getattr(x, name) for name in names}
    others = _torch.tree_map_only(torch.Tensor, _another, parts)  # As a compiler gives it.
    return _is_new(type(x).__tensor_unflatten__(others, context, x.size(), x.stride()), x)


_CALLS: dict[str, Callable[[Any, Any], Any]] = {
    "t": lambda x, rows: x.t(),
    "mul": lambda x, rows: x * x,
    "linear": lambda x, rows: torch.nn.functional.linear(rows, x),
}


def compile(x: Any, call: str) -> Any:
    rows = torch.linspace(-1, 1, 2 * x.shape[1], dtype=x.dtype, device=x.device).view(2, -1)
    eager = _CALLS[call](x, rows)
    if not _torch.is_subclass(x):
        return eager
    _require_flatten(x)
    with contextlib.ExitStack() as scope:
        unobserved = _torch.without_dispatch_key(native.ROUTER_KEY)
        for setting in (unobserved, no_logging(), _torch.no_made_up_devices()):
            scope.enter_context(setting)
        for setting in _torch.compile_settings():
            scope.enter_context(setting)
        compiled = torch.compile(_CALLS[call], backend="aot_eager", fullgraph=True, dynamic=False)
        found = _is_of_class(compiled(x, rows), eager)
    # The class may round, so that eager with it is nearer than the plain call is.
    torch.testing.assert_close(inner_tensors(found) or found, inner_tensors(eager) or eager)
    return found


compile_mixed = compile


class _Stranger(torch.Tensor):  # type: ignore[misc]
    """Takes any call, and raises the arguments that it is shown."""

    @classmethod
    def __torch_dispatch__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        raise _Shown(_torch.tree_leaves(args))


class _Shown(Exception):
    pass


def other_class(x: Any) -> Any:
    if not _torch.is_subclass(x):
        return x
    aten = torch.ops.aten
    stranger = _torch.hollow_instance(_Stranger, x)
    for op in (aten.add.Tensor, aten.mul.Tensor, *[aten.mm.default] * (x.dim() == 2)):
        what = f"{op} on it and a tensor of another class"
        try:
            with _torch.without_dispatch_key(native.ROUTER_KEY), torch.no_grad():
                op(x, stranger)
        except _Shown as shown:
            _require(type(shown.args[0][0]) is type(x), f"{what} hands that class its contents")
            continue
        except Exception as error:
            raise RuntimeError(f"{what} raises {error!r}, and that class gets no turn") from None
        raise RuntimeError(f"{what} returns without asking that class")
    return x


def _is_in_class(file: str, x: Any) -> bool:
    modules = (sys.modules.get(kind.__module__) for kind in own_classes(x))
    return file in map(_registrations.file_of, modules)


def run(name: str, x: Any, *args: Any) -> Any:
    """Also on a tensor that requires grad, where that makes a difference."""
    trip = globals()[name]
    try:
        if trip in (deepcopy, save, parameter) and (x.is_floating_point() or x.is_complex()):
            trip(x.requires_grad_())
            x.requires_grad_(False)
        return trip(x, *args)
    except Exception as error:
        # The lines of pickle or of the compiler would only mislead.
        places = traceback.extract_tb(error.__traceback__)
        if any(_is_in_class(place.filename, x) for place in places):
            raise
        raise error.with_traceback(None) from error.__cause__
