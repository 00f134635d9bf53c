"""Operator calls, to and from the lines of a case file."""

import math
from dataclasses import dataclass
from typing import Any

import torch

Json = Any


class NotRepresentableError(Exception):
    """A value that a case file cannot hold."""


@dataclass
class Call:
    op: Any  # A torch._ops.OpOverload.
    args: list[Any]
    kwargs: dict[str, Any]

    def function(self) -> Any:
        """The operator. A random one gives the same result each time."""
        if torch.Tag.nondeterministic_seeded not in self.op.tags:
            return self.op

        def reseeded(*args: Any, **kwargs: Any) -> Any:
            torch.default_generator.manual_seed(0)
            return self.op(*args, **kwargs)

        return reseeded

    def run(self) -> Any:
        return self.function()(*self.args, **self.kwargs)


def encode(name: str, call: Call) -> Json:
    case = {"name": name, "op": call.op.name(), "args": _encode(call.args)}
    if call.kwargs:
        case["kwargs"] = {key: _encode(value) for key, value in call.kwargs.items()}
    return case


def decode(case: Json, *, gradients: bool) -> Call:
    """Makes fresh tensors. Without `gradients`, none of them requires grad."""
    namespace, qualified = case["op"].split("::")
    name, _, overload = qualified.partition(".")
    op = getattr(getattr(getattr(torch.ops, namespace), name), overload or "default")
    types = {argument.name: str(argument.real_type) for argument in op._schema.arguments}
    positional = zip(case["args"], types.values(), strict=False)
    named = case.get("kwargs", {})
    return Call(
        op,
        [_decode(value, type_name, gradients) for value, type_name in positional],
        {key: _decode(value, types[key], gradients) for key, value in named.items()},
    )


def _encode(value: Any) -> Json:
    match value:
        case torch.Tensor():
            return {"tensor": _encode_tensor(value)}
        case None | bool() | int() | str():
            return value
        case float():
            return value if math.isfinite(value) else str(value)
        case complex():
            return {"complex": _encode([value.real, value.imag])}
        case list() | tuple():
            return [_encode(element) for element in value]
        case torch.dtype() | torch.layout() | torch.memory_format() | torch.device():
            return str(value).removeprefix("torch.")
    raise NotRepresentableError(f"an argument of type {type(value).__name__}")


def _encode_tensor(tensor: Any) -> Json:
    if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_nested:
        raise NotRepresentableError("a tensor that is not dense")
    flat = tensor.detach().resolve_conj().resolve_neg().flatten().contiguous()
    values = torch.view_as_real(flat) if flat.is_complex() else flat
    spec = {"dtype": _encode(tensor.dtype), "sizes": list(tensor.shape)}
    # Elements that share memory are written out one by one instead.
    if not tensor.is_contiguous() and 0 not in tensor.stride():
        spec["strides"] = list(tensor.stride())
    spec["values"] = _encode(values.tolist())
    if tensor.requires_grad:
        spec["requires_grad"] = True
    return spec


def _decode(value: Json, type_name: str, gradients: bool) -> Any:
    match value:
        case {"tensor": spec}:
            return _decode_tensor(spec).requires_grad_(
                gradients and spec.get("requires_grad", False)
            )
        case {"complex": [real, imaginary]}:
            return complex(float(real), float(imaginary))
        case list():
            return [_decode(element, type_name, gradients) for element in value]
        case str() if "Device" in type_name:
            return torch.device(value)
        case str() if "str" not in type_name:
            return float(value) if value in ("nan", "inf", "-inf") else getattr(torch, value)
    return value


def _decode_tensor(spec: Json) -> Any:
    dtype = getattr(torch, spec["dtype"])
    sizes = spec["sizes"]
    if "strides" in spec:
        tensor = torch.empty_strided(sizes, spec["strides"], dtype=dtype)
    else:
        tensor = torch.empty(sizes, dtype=dtype)
    if "values" not in spec:
        return tensor.copy_(torch.rand(sizes, generator=torch.Generator().manual_seed(0)))
    values = _decode(spec["values"], "number", gradients=False)
    if dtype.is_complex:
        values = [complex(*pair) for pair in values]
    return tensor.copy_(torch.tensor(values, dtype=dtype).view(sizes))
