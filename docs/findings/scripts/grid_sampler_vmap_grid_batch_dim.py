"""Under vmap, grid_sample gives the wrong shape when the grid's batch dim is not first."""

import torch
import torch.nn.functional as F

x = torch.ones(2, 3, 1, 4, 4)
grid = torch.zeros(3, 2, 5, 5, 2)  # The batch dim is the second.
got = torch.vmap(F.grid_sample, in_dims=(0, 1))(x, grid, align_corners=False).shape
want = torch.stack([F.grid_sample(x[i], grid[:, i], align_corners=False) for i in range(2)]).shape
assert got == want, f"{got} should be {want}"
