"""For a tensor base of 0, the second derivative by a positive exponent is NaN."""

import torch

base = torch.tensor(0.0)
got = torch.autograd.functional.hessian(lambda x: base**x, torch.tensor(2.0))
assert got == 0, f"{got} should be 0"
