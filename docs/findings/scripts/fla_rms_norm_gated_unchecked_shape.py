"""`rms_norm_gated` reads past the end of a gate that is smaller than the input."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import torch
from fla.modules.norm.fused_norm_gate import rms_norm_gated
from triton.runtime.autotuner import Autotuner

Autotuner.prune_configs = lambda self, _: self.configs[:1]  # It cannot time kernels on the CPU.

x, weight = torch.ones(2, 2), torch.ones(2)
memory = torch.tensor([[1.0], [1.0], [99.0], [99.0]])
gate = memory[:2]
want = rms_norm_gated(x, gate.repeat(1, 2), weight, None)
try:
    got = rms_norm_gated(x, gate, weight, None)
except (AssertionError, RuntimeError, ValueError):  # Refusing the shape would be a fix too.
    got = want
assert torch.allclose(got, want), f"{got} should be {want}"
