"""Under vmap, batch norm does not update running statistics whose batch dim is not first."""

import torch
import torch.nn.functional as F

torch.manual_seed(0)
x = torch.randn(2, 4, 3)
got, want, var = torch.zeros(3, 2), torch.zeros(3, 2), torch.ones(3, 2)  # The batch dim is last.
torch.vmap(F.batch_norm, in_dims=(0, 1, 1))(x, got, var, training=True)
for i in range(2):
    F.batch_norm(x[i], want[:, i], var[:, i], training=True)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
