"""`view(-1)` of the int8 training weight returns a matrix."""

import torch
from torchao.prototype.quantized_training import Int8QuantizedTrainingLinearWeight

x = Int8QuantizedTrainingLinearWeight.from_float(torch.ones(2, 3))
try:
    got = x.view(-1).shape
except (AssertionError, RuntimeError, ValueError):  # Refusing the view would be a fix too.
    got = (6,)
assert got == (6,), f"{got} should be (6,)"
