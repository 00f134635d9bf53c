"""Compiled, `interpolate` resamples where the size stays the same, and eager copies."""

import torch
from torch.nn.functional import interpolate

x = torch.tensor([[[0.0, 1.0]]])
compiled = torch.compile(interpolate, backend="aot_eager", fullgraph=True)
got = compiled(x, scale_factor=1.3, mode="linear")
want = interpolate(x, scale_factor=1.3, mode="linear")
assert torch.allclose(got, want), f"{got} should be {want}"
