"""With Inductor's decompositions, `logspace` between complex tensors drops the imaginary part."""

import torch

start, end = torch.tensor(1j), torch.tensor(1 + 1j)
# This backend applies Inductor's decompositions, and needs no C++ compiler. "inductor" agrees.
compiled = torch.compile(torch.logspace, backend="aot_eager_decomp_partition", fullgraph=True)
got, want = compiled(start, end, 3), torch.logspace(start, end, 3)
assert got.dtype == want.dtype and torch.allclose(got, want), f"{got} should be {want}"
