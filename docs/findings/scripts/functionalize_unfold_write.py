"""Under `functionalize`, a write through `unfold` zeroes the elements that no window covers."""

import torch

got, want = torch.ones(3), torch.ones(3)
torch.func.functionalize(lambda x: x.unfold(0, 2, 3).neg_())(got)
want.unfold(0, 2, 3).neg_()
assert torch.allclose(got, want), f"{got} should be {want}"
