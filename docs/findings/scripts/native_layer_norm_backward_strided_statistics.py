"""Layer norm's backward reads a strided mean as if it were contiguous."""

import torch

torch.manual_seed(0)
x, grad = torch.randn(2, 4, 3)
_, mean, rstd = torch.native_layer_norm(x, [3], None, None, 1e-5)
strided_mean = mean.repeat(1, 2)[:, :1]
backward = torch.ops.aten.native_layer_norm_backward
got = backward(grad, x, [3], strided_mean, rstd, None, None, [True, False, False])[0]
want = backward(grad, x, [3], mean, rstd, None, None, [True, False, False])[0]
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
