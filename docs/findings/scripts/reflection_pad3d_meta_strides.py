"""reflection_pad3d keeps channels-last on the CPU, and not on Meta tensors."""

import torch
import torch.nn.functional as F

x = torch.ones(2, 4, 3, 3, 3).contiguous(memory_format=torch.channels_last_3d)
got = F.pad(x.to("meta"), [1] * 6, "reflect").stride()
want = F.pad(x, [1] * 6, "reflect").stride()
assert got == want, f"{got} should be {want}"
