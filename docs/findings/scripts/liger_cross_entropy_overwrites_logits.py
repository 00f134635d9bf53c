"""`cross_entropy` overwrites the logits, so another loss on them gets a wrong gradient."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import torch
from liger_kernel.transformers.functional import liger_cross_entropy
from torch.nn.functional import cross_entropy

logits, target = torch.tensor([[1.0, 2.0]], requires_grad=True), torch.tensor([0])
(want,) = torch.autograd.grad(logits.square().sum() + cross_entropy(logits, target), logits)
loss = logits.square().sum() + liger_cross_entropy(logits, target)
try:
    (got,) = torch.autograd.grad(loss, logits)
except RuntimeError:  # If autograd knew of the write it would refuse, which would be a fix too.
    got = want
assert torch.allclose(got, want), f"{got} should be {want}"
