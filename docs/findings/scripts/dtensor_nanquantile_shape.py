"""`nanquantile` of a DTensor claims a dimension that it has reduced away."""

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor, init_device_mesh
from torch.testing._internal.distributed.fake_pg import FakeStore

dist.init_process_group("fake", rank=0, world_size=1, store=FakeStore())
mesh = init_device_mesh("cpu", (1,))

a = torch.arange(6.0).reshape(2, 3)
got = torch.nanquantile(DTensor.from_local(a, mesh), 0.3, dim=1).shape
want = torch.nanquantile(a, 0.3, dim=1).shape
assert got == want, f"{got} should be {want}"
