"""With include_last_offset, embedding_bag's bag_size is one too long for fake tensors."""

import torch
from torch._subclasses import FakeTensorMode

args = (torch.ones(5, 3), torch.arange(4), torch.tensor([0, 2, 4]))
want = torch.embedding_bag(*args, mode=1, include_last_offset=True)[2].shape
with FakeTensorMode(allow_non_fake_inputs=True):
    got = torch.embedding_bag(*args, mode=1, include_last_offset=True)[2].shape
assert got == want, f"{got} should be {want}"
