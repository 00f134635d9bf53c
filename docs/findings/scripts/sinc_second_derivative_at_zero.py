"""The second derivative of sinc at zero is NaN."""

import math

import torch

x = torch.tensor(0.0, dtype=torch.float64)
got = torch.autograd.functional.hessian(torch.sinc, x).item()
want = -(math.pi**2) / 3  # sinc(x) = 1 - (pi x)^2 / 6 + ...
assert math.isclose(got, want, rel_tol=1e-4), f"{got} should be {want}"
