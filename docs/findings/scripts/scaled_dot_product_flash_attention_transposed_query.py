"""The CPU's flash attention kernel gives a wrong result for a transposed query."""

import torch

torch.manual_seed(0)
query = torch.randn(1, 1, 4, 3).mT
key, value = torch.randn(2, 1, 1, 3, 4)
flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
got = flash(query, key, value)[0]
want = flash(query.contiguous(), key, value)[0]
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
