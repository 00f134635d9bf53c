"""slow_conv_transpose2d keeps channels-last on the CPU, and not on Meta tensors."""

import torch

x = torch.ones(2, 4, 3, 3).contiguous(memory_format=torch.channels_last)
weight = torch.ones(4, 3, 2, 2)
conv = torch.ops.aten.slow_conv_transpose2d
got = conv(x.to("meta"), weight.to("meta"), [2, 2]).stride()
want = conv(x, weight, [2, 2]).stride()
assert got == want, f"{got} should be {want}"
