"""For fake tensors, linspace between complex tensors has a real dtype."""

import torch
from torch._subclasses import FakeTensorMode

start, end = torch.tensor(1j), torch.tensor(2j)
want = torch.linspace(start, end, 3).dtype
with FakeTensorMode(allow_non_fake_inputs=True):
    got = torch.linspace(start, end, 3).dtype
assert got == want, f"{got} should be {want}"
