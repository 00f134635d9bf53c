"""A copy of the int8 training weight in another dtype shares its integers with the original."""

import torch
from torchao.prototype.quantized_training import Int8QuantizedTrainingLinearWeight

x = Int8QuantizedTrainingLinearWeight.from_float(torch.ones(2, 3))
want = x.dequantize()
x.to(torch.float64).copy_(torch.zeros(2, 3))
got = x.dequantize()
assert torch.equal(got, want), f"x is {got}, and should still be {want}"
