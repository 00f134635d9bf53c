"""`segment_csr` ignores the sign of a lazily negated input, such as `z.conj().imag`."""

import torch
from torch_scatter import segment_csr

x = torch.tensor([2j]).conj().imag
got = segment_csr(x, torch.tensor([0, 1]))
want = x.sum(0, keepdim=True)
assert torch.allclose(got, want), f"{got} should be {want}"
