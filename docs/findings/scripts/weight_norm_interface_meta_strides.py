"""_weight_norm_interface gives the norm the strides of g on the CPU, and not on Meta tensors."""

import torch

v, g = torch.ones(3, 4), torch.ones(3, 2)
got = torch._weight_norm_interface(v.to("meta"), g.to("meta")[:, :1])[1].stride()
want = torch._weight_norm_interface(v, g[:, :1])[1].stride()
assert got == want, f"{got} should be {want}"
