"""`FusedKLDivLoss` is 0 if the teacher has a NaN, which hides that training has diverged."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import torch
from fla.modules import FusedKLDivLoss

x, student = torch.ones(1, 2), torch.eye(2)
teacher = torch.tensor([[torch.nan, 0.0], [0.0, 1.0]])
got = FusedKLDivLoss()(x, x, student, teacher)
log_p, q = (x @ student.t()).log_softmax(-1), (x @ teacher.t()).softmax(-1)
want = torch.nn.functional.kl_div(log_p, q, reduction="batchmean")
assert torch.allclose(got, want, atol=1e-5, equal_nan=True), f"{got} should be {want}"
