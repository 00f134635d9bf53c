"""Under vmap, indexing by an empty index whose batch dim is not first gives the wrong shape."""

import torch

x = torch.ones(3)
index = torch.zeros(0, 2, dtype=torch.long)
got = torch.vmap(lambda i: x[i], in_dims=1)(index).shape
want = torch.stack([x[i] for i in index.unbind(1)]).shape
assert got == want, f"{got} should be {want}"
