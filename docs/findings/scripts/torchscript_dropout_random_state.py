"""TorchScript's `dropout` draws random numbers at p=0, so later draws differ from eager's."""

import torch
from torch.jit._trace import trace  # torch.jit.trace, which 2.16 does not export.

x = torch.ones(3, requires_grad=True)
traced = trace(lambda x: torch.dropout(x, 0.0, True) * 2 + 1, x, check_trace=False)
for _ in range(3):  # The executor optimizes a graph once it has profiled it.
    torch.manual_seed(0)
    traced(x)
got = torch.rand(1)
torch.manual_seed(0)
torch.dropout(x, 0.0, True)
want = torch.rand(1)
assert torch.equal(got, want), f"the next random number is {got}, and should be {want}"
