"""On Meta tensors, _stack with out= concatenates and does not stack."""

import torch

x = torch.ones(2, 3)
got = torch._stack([x.to("meta")] * 2, out=torch.empty(0, device="meta")).shape
want = torch._stack([x] * 2, out=torch.empty(0)).shape
assert got == want, f"{got} should be {want}"
