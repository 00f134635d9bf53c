"""`aten.clone.out` on MaskedTensors does not write to `out`."""

import torch
from torch.masked import masked_tensor

mask = torch.ones(2, dtype=torch.bool)
x, out = masked_tensor(torch.ones(2), mask), masked_tensor(torch.zeros(2), mask)
torch.ops.aten.clone.out(x, out=out)
got, want = out.get_data(), x.get_data()
assert torch.allclose(got, want), f"{got} should be {want}"
