"""On the CPU, `dequantize_blockwise` reads `absmax` as if it were contiguous."""

import torch
from bitsandbytes.functional import dequantize_blockwise, quantize_blockwise

quantized, state = quantize_blockwise(torch.ones(128), blocksize=64)
absmax = torch.tensor([1.0, 9.0, 1.0, 9.0])[::2]
assert torch.equal(absmax, state.absmax)
got = dequantize_blockwise(quantized, absmax=absmax, code=state.code, blocksize=64)
assert torch.allclose(got, torch.ones(128)), f"the values are {got.unique()}, and should all be 1"
