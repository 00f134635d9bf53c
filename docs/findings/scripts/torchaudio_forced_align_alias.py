"""The operator `forced_align` returns `log_probs` itself, and its schema promises a new tensor."""

import torch
import torchaudio  # noqa: F401

op = torch.ops.torchaudio.forced_align.default
log_probs = torch.zeros(1, 3, 2).log_softmax(-1)
_, scores = op(log_probs, torch.tensor([[1]]), torch.tensor([3]), torch.tensor([1]), 0)
shared = scores.data_ptr() == log_probs.data_ptr()
declared = op._schema.returns[1].alias_info is not None
assert declared or not shared, f"result 1 is log_probs, and should be new by {op._schema}"
