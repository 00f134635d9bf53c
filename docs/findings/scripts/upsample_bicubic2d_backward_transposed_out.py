"""upsample_bicubic2d_backward writes a transposed grad_input= as if it were contiguous."""

import torch

torch.manual_seed(0)
grad = torch.randn(1, 1, 4, 4)
backward = torch.ops.aten.upsample_bicubic2d_backward
want = backward(grad, [4, 4], [1, 1, 2, 3], False)
got = torch.zeros(want.mT.shape).mT
backward(grad, [4, 4], [1, 1, 2, 3], False, grad_input=got)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
