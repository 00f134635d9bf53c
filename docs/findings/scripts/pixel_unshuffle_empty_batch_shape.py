"""pixel_unshuffle returns an empty batch with its shape unchanged."""

import torch

x = torch.ones(0, 1, 2, 2)
got = tuple(torch.nn.functional.pixel_unshuffle(x, 2).shape)
want = (len(x), 4, 1, 1)
assert got == want, f"{got} should be {want}"
