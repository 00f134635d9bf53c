"""_embedding_bag_dense_backward reads a strided bag_size as if it were contiguous."""

import torch

indices, offset2bag = torch.arange(3), torch.tensor([0, 1, 1])
bag_size = torch.tensor([1, 9, 2, 9])[::2]
before = (torch.ones(2, 1), indices, offset2bag)
after = (torch.zeros(2, dtype=torch.long), 3, False, 1, None)  # Mode 1 is the mean.
got = torch.ops.aten._embedding_bag_dense_backward(*before, bag_size, *after)
want = torch.ops.aten._embedding_bag_dense_backward(*before, bag_size.contiguous(), *after)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
