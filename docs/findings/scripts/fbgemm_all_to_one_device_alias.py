"""`all_to_one_device` returns its inputs themselves, and its schema promises new tensors."""

import fbgemm_gpu  # noqa: F401
import torch

op = torch.ops.fbgemm.all_to_one_device.default
x = torch.ones(2)
(moved,) = op([x], x.device)
shared = moved.data_ptr() == x.data_ptr()
declared = op._schema.returns[0].alias_info is not None
assert declared or not shared, f"the result is the input, and should be new by {op._schema}"
