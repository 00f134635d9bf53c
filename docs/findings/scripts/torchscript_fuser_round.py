"""The CPU fuser rounds halves away from zero, and eager rounds them to even."""

import torch
from torch.jit._trace import trace  # torch.jit.trace, which 2.16 does not export.

torch._C._jit_override_can_fuse_on_cpu(True)
torch._C._jit_set_te_must_use_llvm_cpu(False)

x = torch.tensor([0.5, 2.5])
traced = trace(lambda x: x.neg().round(), x)
for _ in range(3):  # The executor optimizes a graph once it has profiled it.
    got = traced(x)
want = x.neg().round()
assert torch.allclose(got, want), f"{got} should be {want}"
