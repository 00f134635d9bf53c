"""On Meta tensors, the CPU's flash attention gives a float32 logsumexp for float64 inputs."""

import torch

x = torch.ones(1, 1, 2, 4, dtype=torch.float64)
meta = x.to("meta")
flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
got = flash(meta, meta, meta)[1].dtype
want = flash(x, x, x)[1].dtype
assert got == want, f"{got} should be {want}"
