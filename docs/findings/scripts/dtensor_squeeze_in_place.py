"""`squeeze_` removes the dimension from a DTensor's local tensor, and not from the DTensor."""

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor, init_device_mesh
from torch.testing._internal.distributed.fake_pg import FakeStore

dist.init_process_group("fake", rank=0, world_size=1, store=FakeStore())
mesh = init_device_mesh("cpu", (1,))

x = DTensor.from_local(torch.ones(2, 1, 2), mesh)
got, want = x.squeeze_(1).shape, (2, 2)
assert got == want, f"{got} should be {want}"
