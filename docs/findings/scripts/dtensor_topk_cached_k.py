"""After `topk(3)`, the result of `topk(2)` on a DTensor claims three elements."""

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor, init_device_mesh
from torch.testing._internal.distributed.fake_pg import FakeStore

dist.init_process_group("fake", rank=0, world_size=1, store=FakeStore())
mesh = init_device_mesh("cpu", (1,))

x = DTensor.from_local(torch.arange(5.0), mesh)
x.topk(3)
got, want = x.topk(2).values.shape, (2,)
assert got == want, f"{got} should be {want}"
