"""Follows the tensors that code makes on the default device, with no second device to try it on."""

from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from cct import _frames, _torch

# These say where their result is to be.
_MOVES = frozenset(("to", "cpu", "cuda", "type_as", "new_tensor"))
# These take a tensor from another device than their first: to copy it, as an index or as lengths.
_CROSS_DEVICES = _MOVES | {
    *("copy_", "__getitem__", "__setitem__", "tensor_split", "ctc_loss", "_pack_padded_sequence"),
    *("expand_as", "reshape_as", "view_as", "is_same_size", "is_set_to"),
}


def _tensors_in(value: Any) -> list[Any]:
    """A single number goes with tensors on any device."""
    return [x for x in _torch.tree_leaves(value) if isinstance(x, torch.Tensor) and x.dim() > 0]


def _is_told_where(name: str, args: Any, kwargs: Any) -> bool:
    if name == "to":
        args = [arg for arg in args[1:] if isinstance(arg, str | torch.device | torch.Tensor)]
    return kwargs.get("device") is not None or (name in _MOVES and bool(args))


class Strays(TorchFunctionMode):  # type: ignore[misc]
    """A stray comes from a factory that was given no device, or from strays alone."""

    def __init__(self) -> None:
        super().__init__()
        # With each, which stays alive for its id, the call of its factory.
        self._strays: dict[int, tuple[Any, _frames.Runs]] = {}
        self._mixed_in: _frames.Runs | None = None

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, getattr(func, "__name__", "")
        given = _tensors_in((args, kwargs))
        origins = [self._strays[id(x)][1] for x in given if id(x) in self._strays]
        is_mixed = 0 < len(origins) < len(given)
        if is_mixed and name not in _CROSS_DEVICES and self._mixed_in is None:
            self._mixed_in = origins[0]
        result = func(*args, **kwargs)
        if not given and _torch.is_factory(func):
            origins = [_frames.of_caller()]
        for made in _tensors_in(result):
            if _is_told_where(name, args, kwargs):  # Here that may give the very same tensor.
                self._strays.pop(id(made), None)
            elif origins and not is_mixed:
                self._strays[id(made)] = made, origins[0]
        return result

    def culprit(self, outputs: list[Any]) -> _frames.Runs | None:
        """The factory of one that has met another tensor, or is returned and holds no integers."""
        returned = (self._strays[id(x)] for x in outputs if id(x) in self._strays)
        inexact = (made for x, made in returned if x.is_floating_point() or x.is_complex())
        return self._mixed_in or next(inexact, None)
