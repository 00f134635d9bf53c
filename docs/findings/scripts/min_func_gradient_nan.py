"""Under torch.func, an infinite gradient of min gives NaN to the elements that are not least."""

import torch

x = torch.tensor([0.0, 2.0], requires_grad=True)
got = torch.func.grad(lambda x: x.min().sqrt())(x)
(want,) = torch.autograd.grad(x.min().sqrt(), x)
assert torch.allclose(got, want), f"{got} should be {want}"
