"""`FloatToFused8BitRowwiseQuantizedOut` writes to `output`, and its schema does not say so."""

import fbgemm_gpu  # noqa: F401
import torch

op = torch.ops.fbgemm.FloatToFused8BitRowwiseQuantizedOut.default
output = torch.empty(0, dtype=torch.uint8)
op(output, torch.ones(1, 4))
assert op._schema.is_mutable, f"output became {output}, and should be Tensor(a!) in {op._schema}"
