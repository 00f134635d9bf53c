"""Fused Adam pairs up the wrong elements when a parameter and its state differ in strides."""

import torch

weights = []
for fused in (True, False):
    torch.manual_seed(0)
    conv, x = torch.nn.Conv2d(3, 1, 2), torch.randn(2, 3, 4, 4)
    optimizer = torch.optim.Adam(conv.parameters(), lr=0.1, fused=fused)
    for memory_format in (torch.contiguous_format, torch.channels_last):
        conv.to(memory_format=memory_format)  # The state stays as the first step made it.
        optimizer.zero_grad()
        conv(x).square().sum().backward()
        optimizer.step()
    weights.append(conv.weight)
got, want = weights
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
