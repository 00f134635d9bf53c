"""For a subclass or under a dispatch mode, matrix_rank leaves `out` unwritten."""

import torch
from torch.utils.flop_counter import FlopCounterMode

out = torch.tensor(-1)
with FlopCounterMode(display=False):  # Any dispatch mode takes the path for subclasses.
    torch.linalg.matrix_rank(torch.eye(3), out=out)
assert out == 3, f"{out} should be 3"
