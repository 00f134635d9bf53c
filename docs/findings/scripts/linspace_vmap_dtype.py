"""Under vmap, linspace takes its dtype from its end points and not from the default dtype."""

import torch

starts = torch.zeros(2, dtype=torch.float64)
ends = torch.ones(2, dtype=torch.float64)
got = torch.vmap(torch.linspace)(starts, ends, steps=3).dtype
want = torch.linspace(starts[0], ends[0], steps=3).dtype
assert got == want, f"{got} should be {want}"
