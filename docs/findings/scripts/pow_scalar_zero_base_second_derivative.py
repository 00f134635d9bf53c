"""The second derivative of 0 ** x is NaN, though the result is 0 for every positive x."""

import torch

got = torch.autograd.functional.hessian(lambda x: torch.pow(0, x), torch.tensor(2.0))
assert got == 0, f"{got} should be 0"
