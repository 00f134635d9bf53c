"""`to(dtype)` leaves the dtype of an `Int8Tensor` as it was."""

import torch
from torchao.quantization import Int8Tensor, PerRow

x = Int8Tensor.from_hp(torch.ones(2, 3), PerRow())
got, want = x.to(torch.bfloat16).dtype, torch.bfloat16
assert got == want, f"{got} should be {want}"
