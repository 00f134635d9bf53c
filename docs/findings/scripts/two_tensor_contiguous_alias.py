"""In inference mode, the copy that `contiguous` makes of a TwoTensor claims to alias it."""

import torch
from torch.testing._internal.two_tensor import TwoTensor

x = TwoTensor(torch.ones(2, 3).t(), torch.ones(2, 3).t())
with torch.inference_mode():
    copy = x.contiguous()
got, want = torch._C._is_alias_of(copy, x), torch._C._is_alias_of(copy.a, x.a)
assert got == want, f"_is_alias_of gives {got}, and should give {want} as for the inner tensors"
