"""Under vmap, x[:, index] = values puts values in the wrong places when index is batched."""

import torch

index = torch.tensor([[0, 1], [2, 0]])
values = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
got, want = torch.zeros(2, 2, 3), torch.zeros(2, 2, 3)
torch.vmap(lambda x, i, v: torch.ops.aten.index_put_(x, [None, i], v))(got, index, values)
for x, i, v in zip(want, index, values, strict=True):
    x[:, i] = v
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
