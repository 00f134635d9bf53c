"""stft averages the gradient of an expanded input over the elements that share memory."""

import torch

torch.manual_seed(0)
x = torch.randn(8).expand(2, 8).requires_grad_()
options = {"n_fft": 4, "window": torch.ones(4), "center": False, "return_complex": True}
# Only the first row is used, so the second row's gradient is zero.
(got,) = torch.autograd.grad(x.stft(**options)[0].abs().sum(), x)
(want,) = torch.autograd.grad(x.contiguous().stft(**options)[0].abs().sum(), x)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
