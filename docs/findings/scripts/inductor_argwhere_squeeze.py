"""Inductor does not squeeze a dimension of size 1 if that size depends on the data."""

import torch

x = torch.tensor([0.0, 1.0])
got = torch.compile(lambda x: x.argwhere().squeeze(0), fullgraph=True)(x).shape
want = x.argwhere().squeeze(0).shape
assert got == want, f"{got} should be {want}"
