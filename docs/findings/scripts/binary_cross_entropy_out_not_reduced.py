"""With a scalar out=, binary_cross_entropy gives the first element's loss and not the mean."""

import torch

x, target = torch.tensor([0.1, 0.5, 0.9]), torch.ones(3)
got = torch.zeros(())
torch.ops.aten.binary_cross_entropy(x, target, out=got)
want = torch.ops.aten.binary_cross_entropy(x, target)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
