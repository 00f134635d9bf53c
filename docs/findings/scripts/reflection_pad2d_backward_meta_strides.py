"""reflection_pad2d_backward keeps channels-last on the CPU, and not on Meta tensors."""

import torch

x = torch.ones(2, 4, 3, 3).contiguous(memory_format=torch.channels_last)
grad = torch.ones(2, 4, 5, 5)
backward = torch.ops.aten.reflection_pad2d_backward
got = backward(grad.to("meta"), x.to("meta"), [1] * 4).stride()
want = backward(grad, x, [1] * 4).stride()
assert got == want, f"{got} should be {want}"
