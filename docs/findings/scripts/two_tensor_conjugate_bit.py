"""A TwoTensor does not report the conjugate bit that both of its inner tensors have."""

import torch
from torch.testing._internal.two_tensor import TwoTensor

x = TwoTensor(torch.tensor([1j]), torch.tensor([1j])).conj()
got, want = x.is_conj(), x.a.is_conj()
assert got == want, f"is_conj() is {got}, and should be {want} as for the inner tensors"
