"""The second derivative through the optimized kernel of `DiscreteContinuousConvS2` is dropped."""

import torch
from torch.autograd.functional import hessian
from torch_harmonics import DiscreteContinuousConvS2

torch.manual_seed(0)
fast = DiscreteContinuousConvS2(1, 1, (4, 8), (4, 8), (2,), optimized_kernel=True)
plain = DiscreteContinuousConvS2(1, 1, (4, 8), (4, 8), (2,), optimized_kernel=False)
plain.load_state_dict(fast.state_dict())
x = torch.ones(1, 1, 4, 8)
assert torch.allclose(fast(x), plain(x), atol=1e-4)
got = hessian(lambda x: fast(x).square().sum(), x).norm()
want = hessian(lambda x: plain(x).square().sum(), x).norm()
assert torch.allclose(got, want, rtol=1e-3), f"the Hessian's norm is {got}, and should be {want}"
