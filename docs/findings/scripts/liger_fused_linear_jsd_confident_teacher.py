"""`fused_linear_jsd` is wrong once one of the teacher's probabilities underflows."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import numpy as np
import torch
from liger_kernel.transformers.functional import liger_fused_linear_jsd
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

# The interpreter turns a scalar comparison into floats when it broadcasts it. A GPU does not.
InterpreterBuilder.create_splat = lambda _, t, x: TensorHandle(np.full(t.shape, x.data), t.scalar)

student, teacher = torch.tensor([[0.0, 0.0]]), torch.tensor([[0.0, -120.0]])
got = liger_fused_linear_jsd(student, torch.eye(2), teacher, torch.eye(2))
p, q = student.softmax(-1), teacher.softmax(-1)
m = (p + q) / 2
want = (p.xlogy(p) + q.xlogy(q)).sum() / 2 - m.xlogy(m).sum()
assert torch.allclose(got, want, atol=1e-4), f"{got} should be {want}"
