"""The Meta kernel of 8-bit rowwise quantization pads each row, and the CPU kernel does not."""

import fbgemm_gpu  # noqa: F401
import torch

quantize = torch.ops.fbgemm.FloatToFused8BitRowwiseQuantized
x = torch.ones(1, 1)
got, want = quantize(x.to("meta")).shape, quantize(x).shape
assert got == want, f"{got} should be {want}"
