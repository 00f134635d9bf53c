"""The backward of oneDNN's LSTM writes into the workspace that the forward saved."""

import torch

torch.manual_seed(0)
output, _ = torch.nn.LSTM(3, 4)(torch.randn(5, 2, 3))
workspace = output.grad_fn._saved_result3
before = workspace.clone()
output.sum().backward()
changed = (workspace != before).sum()
assert changed == 0, f"{changed} bytes of the workspace changed, and none should"
