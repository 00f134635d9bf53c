"""Forward AD gives scatter_reduce with prod a tangent of zero."""

import torch

x, index, src = torch.ones(1), torch.tensor([0, 0]), torch.tensor([2.0, 3.0])
_, got = torch.func.jvp(lambda src: x.scatter_reduce(0, index, src, "prod"), (src,), (src,))
_, want = torch.func.jvp(lambda src: x * src.prod(), (src,), (src,))
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
