"""squeeze_(dim) on a strided conjugate view overwrites other elements of its base."""

import torch

base = torch.tensor([[1j, 2j], [3j, 4j]])
want = base.clone()
base[:, :1].conj().squeeze_(1)
assert torch.equal(base, want), f"{base} should be {want}"
