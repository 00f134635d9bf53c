"""A traced GRU cell with a constant state and weight gives another result on every call."""

import torch
from torch.jit._trace import trace  # torch.jit.trace, which 2.16 does not export.

x, hidden, weight = torch.ones(1, 1), torch.ones(1, 1), torch.ones(3, 1)
want = torch.gru_cell(x, hidden, weight, weight)
traced = trace(lambda x: torch.gru_cell(x, hidden, weight, weight), x)
got = torch.cat([traced(x) for _ in range(3)])
assert torch.allclose(got, want), f"{got} should all be {want}"
