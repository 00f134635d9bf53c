"""The results of `unbind` on a DTensor share its memory, and do not report that they do."""

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor, init_device_mesh
from torch.testing._internal.distributed.fake_pg import FakeStore

dist.init_process_group("fake", rank=0, world_size=1, store=FakeStore())
mesh = init_device_mesh("cpu", (1,))

x = DTensor.from_local(torch.zeros(2, 2), mesh)
row = x.unbind()[0]
got = torch._C._is_alias_of(row, x)
want = torch._C._is_alias_of(row.to_local(), x.to_local())
assert got == want, f"_is_alias_of gives {got}, and should give {want} as for the local tensors"
