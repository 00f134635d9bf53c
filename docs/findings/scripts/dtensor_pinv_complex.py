"""`linalg.pinv` of a complex DTensor loses a conjugation."""

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor, init_device_mesh
from torch.testing._internal.distributed.fake_pg import FakeStore

dist.init_process_group("fake", rank=0, world_size=1, store=FakeStore())
mesh = init_device_mesh("cpu", (1,))

a = torch.tensor([[1 + 1j, 2], [3j, 4]])
got = torch.linalg.pinv(DTensor.from_local(a, mesh)).full_tensor()
want = torch.linalg.inv(a)
assert torch.allclose(got, want, atol=1e-4), f"{got} should be {want}"
