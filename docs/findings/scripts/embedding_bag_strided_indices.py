"""_embedding_bag reads strided indices as if they were contiguous."""

import torch

weight = torch.arange(6.0).reshape(6, 1)
indices = torch.tensor([0, 5, 1, 5, 2, 5])[::2]
offsets = torch.tensor([0])
got = torch.ops.aten._embedding_bag(weight, indices, offsets)[0]
want = weight[indices].sum(0, keepdim=True)
assert torch.allclose(got, want), f"{got} should be {want}"
