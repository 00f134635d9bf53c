"""A formula times a gain, as an autograd Function with a fault for one rule of `modes`, or none.

A sound one has all the machinery that a fault needs: caches, a workspace, a log and a fast path.
"""

from typing import Any

import torch
from formulas import Formula
from torch import Tensor

RULES = (
    "autocast_throws",
    "autocast_mismatch",
    "offload_mismatch",
    "checkpoint_mismatch",
    "unsaved_tensor",
    "graph_leak",
    "inference_mismatch",
    "spoils_training",
    "result_drifts",
    "result_overwritten",
    "shared_context",
    "stale_cache",
    "thread_mismatch",
    "default_dtype",
    "default_device",
)


class Layer:
    """`error` is the relative size of a fault that has one."""

    def __init__(self, formula: Formula, fault: str, error: float) -> None:
        self.formula, self.fault, self.error = formula, fault, error
        self.calls = 0
        self.kept: dict[Any, Any] = {}
        self.log: list[Tensor] = []
        # Without custom_bwd, the product below has a narrow result and a wide backward.
        methods = {"forward": torch.amp.custom_fwd(self._forward, device_type="cpu")}
        methods["backward"] = (
            self._backward
            if fault == "autocast_throws"
            else torch.amp.custom_bwd(self._backward, device_type="cpu")
        )
        members = {name: staticmethod(method) for name, method in methods.items()}
        self.function: Any = type("Scaled", (torch.autograd.Function,), members)

    def __call__(self, gain: Tensor, *inputs: Tensor) -> Tensor:
        y: Tensor = self.function.apply(gain, *inputs)
        self.log.append(y if self.fault == "graph_leak" else y.detach())
        if not torch.is_grad_enabled():
            return y * self._off_by("inference_mismatch")
        return y

    def _off_by(self, fault: str) -> float:
        return 1 + self.error if self.fault == fault else 1

    def _table_of(self, gain: Tensor) -> Tensor:
        """A copy of the gain, which is cached by the tensor."""
        if gain.is_inference():
            return gain
        version = None if self.fault == "stale_cache" else gain._version
        if self.kept.get("of") is not gain or self.kept["version"] != version:
            self.kept.update(of=gain, version=version, table=gain.clone())
        table: Tensor = self.kept["table"]
        return table

    def _cached(self, name: str, like: Tensor, is_inference: bool = False) -> Tensor:
        key = name, like.shape, like.dtype
        if key not in self.kept:
            with torch.inference_mode(is_inference):
                self.kept[key] = torch.ones(like.shape, dtype=like.dtype, device=like.device)
        cached: Tensor = self.kept[key]
        return cached

    def _identity_for(self, y: Tensor) -> Tensor:
        device = None if self.fault == "default_device" else y.device
        return torch.eye(y.size(-1), dtype=y.dtype, device=device)

    def _in_parts(self, y: Tensor) -> Tensor:
        """Each thread copies its share into a buffer."""
        buffer = torch.zeros(
            y.numel(), dtype=None if self.fault == "default_dtype" else y.dtype, device=y.device
        )
        left = y.numel() % torch.get_num_threads() if self.fault == "thread_mismatch" else 0
        buffer[: y.numel() - left] = y.flatten()[: y.numel() - left]
        return buffer.view(y.shape)

    def _forward(self, ctx: Any, gain: Tensor, *inputs: Tensor) -> Tensor:
        self.calls += 1
        with torch.autocast("cpu", enabled=False):
            y = self._in_parts(self.formula.forward(*inputs)) * self._table_of(gain)
        y = y @ self._identity_for(y)
        if y.dtype != gain.dtype:
            y = y * self._off_by("autocast_mismatch") ** 2
        y = y * self._off_by("result_drifts") ** (self.calls % 7)

        is_spoiled = self.fault == "spoils_training" and torch.is_inference_mode_enabled()
        ctx.save_for_backward(self._cached("ones", gain, is_spoiled), *inputs)
        ctx.gain = gain if self.fault == "unsaved_tensor" else gain.clone()
        ctx.address = inputs[0].data_ptr()
        self.kept["last"] = ctx.gain
        workspace = self._cached("workspace", y).copy_(y)
        return workspace.detach() if self.fault == "result_overwritten" else workspace.clone()

    def _backward(self, ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        ones, *inputs = ctx.saved_tensors
        if self.fault == "checkpoint_mismatch":
            ones = ctx.saved_tensors[0]
        if inputs[0].data_ptr() != ctx.address:
            grad = grad * self._off_by("offload_mismatch")
        gain = self.kept["last"] if self.fault == "shared_context" else ctx.gain
        grad = grad @ torch.eye(grad.size(-1), dtype=gain.dtype, device=gain.device)
        with torch.autocast("cpu", enabled=False):
            return None, *self.formula.backward(grad * gain * ones, *inputs)
