"""`segment_sum_csr` writes to `out`, and its schema does not say so."""

import torch
import torch_scatter

out = torch.zeros(1)
torch_scatter.segment_sum_csr(torch.ones(2), torch.tensor([0, 2]), out)
schema = torch.ops.torch_scatter.segment_sum_csr.default._schema
assert schema.is_mutable, f"out became {out}, so it should be Tensor(a!) in {schema}"
