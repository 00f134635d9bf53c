"""`optimize_for_inference` moves a convolution ahead of a write through a view of its input."""

import torch
from torch.jit._freeze import optimize_for_inference  # Not exported by torch.jit in 2.16.
from torch.jit._trace import trace


def forward(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    y = x.clone()
    y[0].neg_()
    return torch.convolution(y, weight, None, [1], [0], [1], False, [0], 1)


model = torch.nn.Module().eval()
model.forward = forward
inputs = torch.ones(1, 1, 1), torch.ones(1, 1, 1)
got, want = optimize_for_inference(trace(model, inputs))(*inputs), model(*inputs)
assert torch.allclose(got, want), f"{got} should be {want}"
