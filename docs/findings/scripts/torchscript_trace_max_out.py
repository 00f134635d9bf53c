"""The tracer records `max(x, out=out)` as the elementwise `max(x, out)`."""

import torch
from torch.jit._trace import trace  # torch.jit.trace, which 2.16 does not export.

x, out = torch.tensor([1.0, 2.0]), torch.tensor(0.0)
traced = trace(lambda x, out: torch.max(x, out=out), (x, out))
got, want = traced(x, torch.tensor(5.0)), x.max()
assert torch.equal(got, want), f"{got} should be {want}"
