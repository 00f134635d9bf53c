"""In inference mode, `x | 3` on a DTensor returns `x`."""

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor, init_device_mesh
from torch.testing._internal.distributed.fake_pg import FakeStore

dist.init_process_group("fake", rank=0, world_size=1, store=FakeStore())
mesh = init_device_mesh("cpu", (1,))

with torch.inference_mode():
    got = (DTensor.from_local(torch.tensor([4]), mesh) | 3).full_tensor()
want = torch.tensor([4]) | 3
assert torch.equal(got, want), f"{got} should be {want}"
