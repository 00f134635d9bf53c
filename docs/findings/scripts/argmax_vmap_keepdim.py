"""Under vmap, argmax with keepdim=True and no dim keeps one dim and not all."""

import torch

x = torch.arange(24.0).reshape(2, 3, 4)
got = torch.vmap(torch.argmax)(x, keepdim=True).shape
want = torch.stack([torch.argmax(entry, keepdim=True) for entry in x]).shape
assert got == want, f"{got} should be {want}"
