"""`Linear8bitLt` in eval mode gives a 4-D input the wrong shape and the wrong values."""

import torch
from bitsandbytes.nn import Linear8bitLt

layer = Linear8bitLt(2, 2, bias=False, has_fp16_weights=False)
layer.load_state_dict({"weight": torch.eye(2)})
identity = layer.to("cpu").eval()  # The move quantizes the weight.
x = torch.tensor([1.0, 4.0]).repeat(2, 2, 2, 1)
got = identity(x)
assert got.shape == x.shape and torch.allclose(got, x, atol=0.2), f"{got} should be {x}"
