"""A write through a view of a MaskedTensor does not reach the base."""

import torch
from torch.masked import masked_tensor

x = masked_tensor(torch.zeros(2, 2), torch.ones(2, 2, dtype=torch.bool))
x.t().add_(1)
got, want = x.get_data(), torch.ones(2, 2)
assert torch.allclose(got, want), f"{got} should be {want}"
