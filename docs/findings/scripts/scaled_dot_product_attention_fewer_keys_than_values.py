"""Given more values than keys, attention on the CPU reads past the end of the keys."""

import contextlib

import torch

query = torch.ones(1, 1, 1, 4)
value = torch.ones(1, 1, 3, 4)
memory = torch.ones(1, 1, 3, 4)
memory[..., 2, :] = torch.nan
key = memory[..., :2, :]  # The NaN row lies just past its end.
got = None
with contextlib.suppress(RuntimeError):
    got = torch.nn.functional.scaled_dot_product_attention(query, key, value)
assert got is None, f"{got} should be an error, since there are 2 keys for 3 values"
