"""A wrapper subclass loses its conjugate bit in `torch.save` and `torch.load`."""

import io

import torch
from torch.testing._internal.two_tensor import TwoTensor

x = TwoTensor(torch.tensor([1j]).conj(), torch.tensor([1j]).conj())
torch._C._set_conj(x, True)  # As a subclass must, to mirror its inner tensors.
file = io.BytesIO()
torch.save(x, file)
file.seek(0)
got, want = torch.load(file, weights_only=False).is_conj(), x.is_conj()
assert got == want, f"is_conj() is {got}, and should be {want}"
