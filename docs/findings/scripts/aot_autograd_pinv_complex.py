"""Compiled, `linalg.pinv` of a complex matrix loses a conjugation."""

import torch

a = torch.tensor([[1 + 1j, 2], [3j, 4]])
got = torch.compile(torch.linalg.pinv, backend="aot_eager", fullgraph=True)(a)
want = torch.linalg.inv(a)
assert torch.allclose(got, want, atol=1e-4), f"{got} should be {want}"
