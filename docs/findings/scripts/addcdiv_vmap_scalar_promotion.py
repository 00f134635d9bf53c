"""Under vmap, 0-d tensors promote as if they had dims, so addcdiv loses precision."""

import torch

batch = torch.ones(2)
divisor = torch.tensor(3.0, dtype=torch.float64)
got = torch.vmap(lambda x: torch.addcdiv(x, x, divisor))(batch).dtype
want = torch.stack([torch.addcdiv(x, x, divisor) for x in batch]).dtype
assert got == want, f"{got} should be {want}"
