"""On the lazy device, the result goes into `noise`, and the noise into `out`."""

import torch
import torch._lazy.ts_backend

torch._lazy.ts_backend.init()
x = torch.tensor([-1.0]).to("lazy")
noise, out = torch.zeros(1).to("lazy"), torch.zeros(1).to("lazy")
torch.ops.aten.rrelu_with_noise.out(x, noise, 0.25, 0.25, training=True, out=out)
got, want = (out.item(), noise.item()), (-0.25, 0.25)
assert got == want, f"{got} should be {want}"
