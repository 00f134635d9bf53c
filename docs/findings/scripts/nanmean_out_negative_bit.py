"""The out= form of nanmean ignores the negative bit of its input."""

import torch

x = torch.tensor([2j, 4j]).conj().imag  # [-2, -4], held as [2, 4] with the negative bit.
got = torch.nanmean(x, 0, out=torch.empty(()))
want = torch.nanmean(x, 0)
assert torch.allclose(got, want), f"{got} should be {want}"
