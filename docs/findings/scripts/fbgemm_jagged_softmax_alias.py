"""`jagged_softmax` returns its offsets themselves, and its schema promises a new tensor."""

import fbgemm_gpu  # noqa: F401
import torch

op = torch.ops.fbgemm.jagged_softmax.default
offsets = torch.tensor([0, 2])
_, returned = op(torch.ones(2, 1), offsets, 2)
shared = returned.data_ptr() == offsets.data_ptr()
declared = op._schema.returns[1].alias_info is not None
assert declared or not shared, f"result 1 is x_offsets, and should be new by {op._schema}"
