"""_upsample_lanczos2d_aa_backward keeps channels-last on Meta tensors, and not on the CPU."""

import torch

grad = torch.ones(2, 4, 3, 3).contiguous(memory_format=torch.channels_last)
backward = torch.ops.aten._upsample_lanczos2d_aa_backward
got = backward(grad.to("meta"), [3, 3], [2, 4, 2, 2], False).stride()
want = backward(grad, [3, 3], [2, 4, 2, 2], False).stride()
assert got == want, f"{got} should be {want}"
