"""Narrowing the int8 training weight along dimension -1 slices its row scales too."""

import torch
from torchao.prototype.quantized_training import Int8QuantizedTrainingLinearWeight

x = Int8QuantizedTrainingLinearWeight.from_float(torch.arange(6.0).reshape(2, 3))
want = x.dequantize().narrow(-1, 1, 2)
try:
    got = x.narrow(-1, 1, 2).dequantize()
except (IndexError, RuntimeError):  # Refusing, as it does for dimension 1, would be a fix too.
    got = want
assert torch.allclose(got, want), f"{got} should be {want}"
