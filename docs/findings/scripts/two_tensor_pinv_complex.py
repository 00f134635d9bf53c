"""`linalg.pinv` of a complex TwoTensor loses a conjugation."""

import torch
from torch.testing._internal.two_tensor import TwoTensor

a = torch.tensor([[1 + 1j, 2], [3j, 4]])
got, want = torch.linalg.pinv(TwoTensor(a, a.clone())).a, torch.linalg.inv(a)
assert torch.allclose(got, want, atol=1e-4), f"{got} should be {want}"
