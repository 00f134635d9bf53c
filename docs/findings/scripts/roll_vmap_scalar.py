"""Under vmap, roll of a 0-d tensor rolls the batch."""

import torch

batch = torch.arange(3.0)
got = torch.vmap(lambda x: x.roll(1))(batch)
want = torch.stack([x.roll(1) for x in batch])
assert torch.allclose(got, want), f"{got} should be {want}"
