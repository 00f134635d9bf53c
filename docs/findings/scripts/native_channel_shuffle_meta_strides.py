"""native_channel_shuffle keeps channels-last on the CPU, and not on Meta tensors."""

import torch

x = torch.ones(2, 4, 3, 3).contiguous(memory_format=torch.channels_last)
got = torch.native_channel_shuffle(x.to("meta"), 2).stride()
want = torch.native_channel_shuffle(x, 2).stride()
assert got == want, f"{got} should be {want}"
