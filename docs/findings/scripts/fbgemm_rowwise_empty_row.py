"""8-bit rowwise quantization leaves the scale and bias of an empty row uninitialized."""

import fbgemm_gpu  # noqa: F401
import torch

torch.use_deterministic_algorithms(True)  # Fills uninitialized bytes with 255, a NaN as a float.
quantized = torch.ops.fbgemm.FloatToFused8BitRowwiseQuantized(torch.ones(1, 0))
scale_and_bias = quantized[0, -8:].view(torch.float32)
assert not scale_and_bias.isnan().any(), f"{scale_and_bias} should be numbers"
