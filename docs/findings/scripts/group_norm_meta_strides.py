"""group_norm keeps channels-last on the CPU, and not on Meta tensors."""

import torch
import torch.nn.functional as F

x = torch.ones(2, 4, 3, 3).contiguous(memory_format=torch.channels_last)
got = F.group_norm(x.to("meta"), 2).stride()
want = F.group_norm(x, 2).stride()
assert got == want, f"{got} should be {want}"
