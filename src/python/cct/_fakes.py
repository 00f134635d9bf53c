"""Calls an operator under FakeTensorMode, for the check `meta`."""

import functools
import inspect
import sys
import traceback
from types import CodeType
from typing import Any

import torch

from cct import _frames, _torch
from cct._process import no_logging
from cct._registrations import operator_named
from cct._state import referred_to_by
from cct._torch import tree_leaves, tree_map, tree_map_only

_ABOUT_LAYOUTS = {"stride", "is_contiguous", "storage_offset", "dim_order", "is_conj", "is_neg"}
_ABOUT_DTYPES = {"dtype", "element_size", "itemsize"}
_ABOUT_DEVICES = {"type", "is_cpu", "is_cuda", "is_meta"}
_NOT_ASKING = (*_torch.SYMBOL_FILES, __file__, _torch.__file__)


def _run(op: Any, args: list[Any]) -> list[Any]:
    """Takes every argument in order, and returns one value for each that the schema does."""
    pairs = list(zip(_torch.schema_of(op).arguments, args, strict=True))
    returned = op(
        *(value for formal, value in pairs if not formal.kwarg_only),
        **{formal.name: value for formal, value in pairs if formal.kwarg_only},
    )
    return [returned] if len(_torch.schema_of(op).returns) == 1 else list(returned or ())


def _as_meta(fake: Any, real: Any) -> Any:
    if fake.layout != torch.strided:
        return torch.empty(fake.shape, dtype=fake.dtype, layout=fake.layout, device="meta")
    meta = torch.empty(0, dtype=fake.dtype, device="meta")
    if all(isinstance(size, int) for size in (*fake.shape, *fake.stride(), fake.storage_offset())):
        return meta.set_(fake.untyped_storage(), fake.storage_offset(), fake.shape, fake.stride())
    # A size that depends on values agrees with any.
    known = real.shape if isinstance(real, torch.Tensor) and real.dim() == fake.dim() else None
    sizes = [
        n if isinstance(n, int) else known[d] if known else 0 for d, n in enumerate(fake.shape)
    ]
    if known is None or sizes != list(known):
        return meta.new_empty(sizes)
    return meta.new_empty_strided(sizes, real.stride())


def _names_used_by(function: object) -> set[str] | None:
    """In its code and its helpers'. None if some of that is out of sight."""
    names: set[str] = set()
    for value in (function, *referred_to_by(function)):
        if inspect.isfunction(value) and _frames.is_users(value.__code__):
            names.update(_names_in(value.__code__))
        elif value is function or (
            inspect.ismodule(value) and value.__name__ not in ("torch", "math")
        ):
            return None
    return names


def _names_in(code: CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]


def path_of(name: str, args: list[Any]) -> str:
    names = _names_used_by(_torch.functions_of(name).get("fake"))

    def may_ask(words: set[str]) -> bool:
        return names is None or not names.isdisjoint(words | _ABOUT_DEVICES)

    def traits(x: Any) -> object:
        if not isinstance(x, torch.Tensor):
            return x
        has_strides = x.layout == torch.strided and not x.is_nested
        layout = has_strides and may_ask(_ABOUT_LAYOUTS) and (x.stride(), x.storage_offset())
        return has_strides and x.shape, layout, may_ask(_ABOUT_DTYPES) and x.dtype

    return repr([*map(traits, tree_leaves(args))])


def call(name: str, meta_args: list[Any], device: str, real_results: list[Any]) -> list[Any]:
    inputs: list[tuple[Any, Any]] = []

    def as_fake(value: Any) -> Any:
        if isinstance(value, torch.device) and value.type == "meta":
            return torch.device(device)
        if not isinstance(value, torch.Tensor) or not value.is_meta:
            return value
        fake = _torch.fake_from_meta(mode, value, torch.device(device))
        inputs.append((fake, value))
        return fake

    with no_logging(), _torch.fake_mode(symbolic=False) as mode:
        args = tree_map(as_fake, meta_args)
        with mode:
            results = _run(operator_named(name), args)
    for fake, meta in inputs:
        if fake.layout == torch.strided and (fake.shape, fake.stride()) != (
            meta.shape,
            meta.stride(),
        ):
            meta.set_(_as_meta(fake, None))
    reals = iter(tree_leaves(real_results))

    def as_plain(value: Any) -> Any:
        real = next(reals, None)
        if isinstance(value, torch.Tensor):
            return _as_meta(value, real)
        return real if isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool) else value

    return list(tree_map(as_plain, results))


def _note_pin(pins: list[_frames.Runs]) -> None:
    if pins:
        return
    callers = (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe()))
    asker = next(code for code in callers if not code.co_filename.startswith(_NOT_ASKING))
    if _frames.is_users(asker):
        pins.append(_frames.of_caller())


def trace(name: str, args: list[Any], symbolic: bool, backward: bool) -> _frames.Runs | None:
    """Returns where the user's code first takes a symbolic size for a number."""
    op = operator_named(name)
    pins: list[_frames.Runs] = []
    with no_logging(), _torch.fake_mode(symbolic) as mode:
        _torch.watch_for_pins(mode, lambda: _note_pin(pins))
        fakes = tree_map_only(
            torch.Tensor,
            lambda x: mode.from_tensor(x.detach()).requires_grad_(backward and x.requires_grad),
            args,
        )
        leaves = [x for x in tree_leaves(fakes) if getattr(x, "requires_grad", False)]
        with mode:
            written = []
            for place, formal in enumerate(_torch.schema_of(op).arguments):
                if formal.alias_info is not None and formal.alias_info.is_write:
                    fakes[place] = tree_map_only(torch.Tensor, torch.clone, fakes[place])
                    written.append(fakes[place])
            results = tree_leaves((_run(op, fakes), written))
            outputs = [y for y in results if getattr(y, "requires_grad", False)]
            if outputs and leaves:
                seeds = [y.detach() for y in outputs]
                torch.autograd.grad(outputs, leaves, seeds, allow_unused=True)
    return pins[0] if pins else None


@functools.cache
def fill_caches() -> None:
    """PyTorch and SymPy work much out on their first trace, and each worker would have to."""
    args = [torch.ones(3, 4, device="cpu", requires_grad=True) for _ in range(2)]
    with torch.inference_mode(False), torch.enable_grad(), _torch.no_made_up_devices():
        trace("aten::atan2", args, symbolic=True, backward=False)
        trace("aten::mul.Tensor", args, symbolic=True, backward=False)
