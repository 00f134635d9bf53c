"""The backward kernel reads strided indices as if they were contiguous."""

import torch

x = torch.arange(16.0).reshape(1, 1, 4, 4)
y, indices = torch.nn.functional.adaptive_max_pool3d(x, (1, 2, 2), return_indices=True)
grad = torch.arange(4.0).view_as(y)
column_major = indices.mT.contiguous().mT
got = torch.ops.aten.adaptive_max_pool3d_backward(grad, x, column_major)
want = torch.ops.aten.adaptive_max_pool3d_backward(grad, x, indices)
assert torch.allclose(got, want), f"{got} should be {want}"
