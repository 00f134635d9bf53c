"""jacrev of masked_select is wrong for an input that has fewer dims than the mask."""

import torch

x = torch.ones(3)
mask = torch.tensor([[True, False, False], [False, False, True]])
got = torch.func.jacrev(lambda x: x.masked_select(mask))(x)
want = torch.autograd.functional.jacobian(lambda x: x.masked_select(mask), x)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
