"""The tracer leaves out a fused optimizer's step, so the traced function updates nothing."""

import torch
from torch.jit._trace import trace  # torch.jit.trace, which 2.16 does not export.

options = {"weight_decay": 0.0, "momentum": 0.0, "lr": 1.0, "dampening": 0.0}
flags = {"nesterov": False, "maximize": False, "is_first_step": False}
grad = torch.ones(1)


def step(parameter: torch.Tensor) -> torch.Tensor:
    torch._fused_sgd_([parameter], [grad], [], **options, **flags)
    return parameter


traced = trace(step, torch.ones(1), check_trace=False)
got, want = traced(torch.ones(1)), step(torch.ones(1))
assert torch.allclose(got, want), f"{got} should be {want}"
