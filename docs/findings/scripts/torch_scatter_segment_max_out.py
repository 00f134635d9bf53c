"""If `out` already holds a segment's maximum, its gradient goes to the segment before."""

import torch
from torch_scatter import segment_max_coo

x = torch.tensor([1.0, 2.0], requires_grad=True)
initial = torch.tensor([0.0, 9.0])
maxima, _ = segment_max_coo(x, torch.tensor([0, 1]), out=initial.clone())
(got,) = torch.autograd.grad(maxima[1], x)
(want,) = torch.autograd.grad(torch.maximum(x, initial)[1], x)
assert torch.allclose(got, want), f"{got} should be {want}"
