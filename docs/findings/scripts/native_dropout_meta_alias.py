"""On Meta tensors, native_dropout returns its input itself when it drops nothing."""

import torch

x, meta = torch.ones(3), torch.ones(3, device="meta")
got = torch._C._is_alias_of(torch.native_dropout(meta, 0.5, train=False)[0], meta)
want = torch._C._is_alias_of(torch.native_dropout(x, 0.5, train=False)[0], x)
assert got == want, f"the result aliases the input: {got}, and should be {want}"
