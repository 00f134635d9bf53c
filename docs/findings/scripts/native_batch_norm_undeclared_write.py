"""native_batch_norm writes running_mean, which its schema does not mark as written."""

import torch

op = torch.ops.aten.native_batch_norm.default
mean = torch.zeros(3)
op(torch.ones(2, 3), None, None, mean, torch.ones(3), True, 0.1, 1e-5)
declared = op._schema.arguments[3].is_write
assert declared or not mean.any(), f"{mean} should still be zeros, given {op._schema}"
