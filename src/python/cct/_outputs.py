"""What can be seen of the things that a callable returns."""

import dataclasses
import enum
import inspect
import types
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from cct import _torch

_PLAIN_VALUES = (int, float, complex, str, bytes, enum.Enum, torch.dtype, torch.device)
_CODE = (type, types.ModuleType, types.FunctionType, types.MethodType, types.BuiltinFunctionType)


def fields_of(value: object) -> dict[str, Any]:
    slots = (
        name
        for kind in type(value).__mro__
        if "__slots__" in vars(kind)
        for name, member in vars(kind).items()
        if isinstance(member, types.MemberDescriptorType)
    )
    held = {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return held | getattr(value, "__dict__", {})


def _is_numeric_array(value: Any) -> bool:
    return hasattr(value, "dtype") and value.dtype.kind in "biufc"


def _holds_tensors_unseen(value: Any) -> bool:
    """Whether it is a function with tensors in its closure, or a plain tensor with some on it."""
    if isinstance(value, types.FunctionType):
        held: Any = inspect.getclosurevars(value).nonlocals
    elif isinstance(value, torch.Tensor) and not _torch.dispatches_to_python(value):
        held = vars(value)
    else:
        return False
    return bool(held) and any(True for _ in _tensors_among(held))


def has_fields(value: object) -> bool:
    """Whether it is an object that may hold tensors, such as a cache."""
    is_other = isinstance(value, (*_PLAIN_VALUES, torch.Tensor)) or callable(value)
    return not is_other and not isinstance(value, _CODE) and bool(fields_of(value))


class Sight:
    """Takes outputs apart, and remembers the types that it could not see into."""

    def __init__(self) -> None:
        self.opaque: set[str] = set()
        self.hides_history = ""  # A subclass that requires grad, which its inner tensors do not.

    def parts_of(self, value: Any, within: tuple[int, ...] = ()) -> Any:
        """Plain tensors, plain values and None, within tuples and dicts."""
        if value is None or isinstance(value, _PLAIN_VALUES):
            return value
        if isinstance(value, torch.nn.Module) or _holds_tensors_unseen(value):
            self.opaque.add(type(value).__name__)
        if id(value) in within or isinstance(value, (*_CODE, torch.nn.Module)):
            return None
        within += (id(value),)
        if isinstance(value, torch.Tensor):
            if not _torch.dispatches_to_python(torch.func.debug_unwrap(value)):
                return value
            items = self._inside_subclass(value)
        elif isinstance(value, list | tuple) and not fields_of(value):
            return tuple(self.parts_of(item, within) for item in value)
        elif isinstance(value, list | tuple | Mapping):
            items = dict(value.items() if isinstance(value, Mapping) else enumerate(value))
            held = {*map(id, items.values()), id(None)}
            extra = fields_of(value) if isinstance(value, list | tuple | dict) else {}
            items |= {f".{name}": field for name, field in extra.items() if id(field) not in held}
        elif dataclasses.is_dataclass(value):
            items = {part.name: getattr(value, part.name) for part in dataclasses.fields(value)}
        elif type(value).__module__ == "numpy" and _is_numeric_array(value):
            return torch.tensor(value.copy(), device="cpu")
        else:
            items = fields_of(value)
        if not items and not isinstance(value, Mapping):
            self.opaque.add(type(value).__name__)
        spell = str if len({*map(str, items)}) == len(items) else repr
        return {spell(key): self.parts_of(item, within) for key, item in items.items()}

    def _inside_subclass(self, subclass: Any) -> dict[Any, Any]:
        if _torch.is_transformed(subclass):
            raise NotImplementedError("cct does not support a batch of tensor subclasses")
        if subclass.requires_grad:
            self.hides_history = type(subclass).__name__
        tensors, metadata = _torch.flattened(subclass)
        plain = [leaf for leaf in _torch.tree_leaves(metadata) if isinstance(leaf, _PLAIN_VALUES)]
        return tensors | ({"metadata": plain} if tensors and plain else {})

    def tensors_of(self, value: Any) -> list[Any]:
        return self._some(value, list(_tensors_among(self.parts_of(value))))

    def compared_form_of(self, value: Any) -> Any:
        """With numbers and names as tensors too."""
        form = _torch.tree_map_only(_PLAIN_VALUES, _as_tensor, self.parts_of(value))
        self._some(value, list(_tensors_among(form)))
        return form

    def _some(self, value: object, tensors: list[Any]) -> list[Any]:
        if self.opaque and not tensors:
            raise TypeError(f"cct cannot see into a {type(value).__name__}: return its tensors")
        return tensors


def _tensors_among(parts: Any) -> Iterator[Any]:
    return (leaf for leaf in _torch.tree_leaves(parts) if isinstance(leaf, torch.Tensor))


def _as_tensor(value: Any) -> Any:
    is_number = isinstance(value, float | complex) or (
        isinstance(value, int) and abs(value) < 2**63
    )
    return torch.tensor(value if is_number else [*map(ord, str(value))], device="cpu")


def outputs_with_history(value: Any) -> list[Any]:
    """The tensors that a backward can start from, subclasses too."""
    return [tensor for tensor in _tensors_among(value) if tensor.requires_grad]
