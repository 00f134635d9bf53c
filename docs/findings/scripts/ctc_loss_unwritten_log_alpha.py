"""_ctc_loss returns uninitialized memory in log_alpha, past a target's length."""

import torch

torch.use_deterministic_algorithms(True)  # Fills uninitialized memory with NaN.
log_probs = torch.zeros(4, 2, 3).log_softmax(2)
targets = torch.tensor([[1, 2], [1, 2]])
_, log_alpha = torch._ctc_loss(log_probs, targets, input_lengths=[4, 4], target_lengths=[2, 1])
assert not log_alpha.isnan().any(), f"{log_alpha} should hold no NaN"
