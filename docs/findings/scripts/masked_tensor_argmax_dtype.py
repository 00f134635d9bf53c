"""`argmax` of a MaskedTensor returns the index in the data's dtype, which may round it."""

import torch
from torch.masked import masked_tensor

data = torch.zeros(3000, dtype=torch.float16)
data[2049] = 1
x = masked_tensor(data, torch.ones(3000, dtype=torch.bool))
got, want = x.argmax().get_data(), data.argmax()
assert got.item() == want.item() and got.dtype == want.dtype, f"{got!r} should be {want!r}"
