"""The fake kernel of `FloatToHFP8Quantized` keeps the input's strides, unlike the real one."""

import fbgemm_gpu  # noqa: F401
import torch

quantize = torch.ops.fbgemm.FloatToHFP8Quantized
x = torch.ones(3, 4).t()
got = quantize(x.to("meta"), 4, 7, 240.0).stride()
want = quantize(x, 4, 7, 240.0).stride()
assert got == want, f"{got} should be {want}"
