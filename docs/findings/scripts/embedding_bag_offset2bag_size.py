"""The size of embedding_bag's offset2bag output depends on the weight's strides."""

import torch

weight = torch.ones(3, 5).T
indices, offsets = torch.arange(4), torch.tensor([0, 2])
got = torch.embedding_bag(weight, indices, offsets)[1].shape
want = torch.embedding_bag(weight.contiguous(), indices, offsets)[1].shape
assert got == want, f"{got} should be {want}"
