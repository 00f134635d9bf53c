"""A transposed MaskedTensor reports contiguous strides."""

import torch
from torch.masked import masked_tensor

data = torch.zeros(2, 3)
x = masked_tensor(data, torch.ones(2, 3, dtype=torch.bool))
got, want = x.t().stride(), data.t().stride()
assert got == want, f"{got} should be {want}"
