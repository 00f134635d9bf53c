"""The fallback's backward ignores the negative bit of its gradient."""

import torch

x, grid = torch.ones(1, 1, 2, 2), torch.zeros(1, 1, 1, 2)
grad = torch.full((1, 1, 1, 1), 1j).conj().imag  # -1, held as 1 with the negative bit.
backward = torch.ops.aten._grid_sampler_2d_cpu_fallback_backward
got, _ = backward(grad, x, grid, 0, 0, False)
want, _ = backward(grad.resolve_neg(), x, grid, 0, 0, False)
assert torch.allclose(got, want), f"{got} should be {want}"
