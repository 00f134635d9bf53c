"""Quantization reads a transposed input as if it were contiguous."""

import fbgemm_gpu  # noqa: F401
import torch

x = torch.arange(6.0).reshape(2, 3).t()
quantized = torch.ops.fbgemm.FloatToFused8BitRowwiseQuantized(x)
got = torch.ops.fbgemm.Fused8BitRowwiseQuantizedToFloat(quantized)
assert torch.allclose(got, x, atol=0.1), f"{got} should be {x}"
