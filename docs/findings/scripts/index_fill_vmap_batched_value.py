"""Under vmap over the value alone, index_fill fills every entry with the last value."""

import torch

x, index, values = torch.zeros(3), torch.tensor([0]), torch.tensor([1.0, 2.0])
got = torch.vmap(lambda value: x.index_fill(0, index, value))(values)
want = torch.stack([x.index_fill(0, index, value) for value in values])
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
