"""convolution_backward keeps channels-last on the CPU, and not on Meta tensors."""

import torch

x = torch.ones(2, 4, 3, 3).contiguous(memory_format=torch.channels_last)
grad, weight = torch.ones(2, 3, 2, 2), torch.ones(3, 4, 2, 2)
rest = (None, [1, 1], [0, 0], [1, 1], False, [0, 0], 1, [True, True, False])
backward = torch.ops.aten.convolution_backward
got = backward(grad.to("meta"), x.to("meta"), weight.to("meta"), *rest)[0].stride()
want = backward(grad, x, weight, *rest)[0].stride()
assert got == want, f"{got} should be {want}"
