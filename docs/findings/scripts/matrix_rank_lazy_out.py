"""On the lazy device, matrix_rank leaves `out` unwritten."""

import torch
import torch._lazy.ts_backend

torch._lazy.ts_backend.init()
out = torch.tensor(-1).to("lazy")
torch.linalg.matrix_rank(torch.eye(3).to("lazy"), out=out)
assert out.item() == 3, f"{out.item()} should be 3"
