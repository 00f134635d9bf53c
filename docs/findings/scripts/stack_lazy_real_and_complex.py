"""On the lazy device, stacking a real and a complex tensor drops the imaginary parts."""

import torch
import torch._lazy.ts_backend

torch._lazy.ts_backend.init()
parts = [torch.tensor([1.0]), torch.tensor([2j])]
got = torch.stack([part.to("lazy") for part in parts]).cpu().tolist()
want = torch.stack(parts).tolist()
assert got == want, f"{got} should be {want}"
