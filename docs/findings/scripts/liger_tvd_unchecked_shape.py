"""`tvd` reads past the end of a target that has fewer rows than the input."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import torch
from liger_kernel.transformers.functional import liger_tvd

p = torch.full((2, 2), 0.5)
memory = torch.tensor([[0.5, 0.5], [99.0, 99.0]])
target = memory[:1]
want = liger_tvd(p, target.repeat(2, 1))
try:
    got = liger_tvd(p, target)
except (AssertionError, RuntimeError, ValueError):  # Refusing the shape would be a fix too.
    got = want
assert torch.allclose(got, want), f"{got} should be {want}"
