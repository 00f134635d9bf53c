"""ctc_loss reads the wrong labels from concatenated targets that are strided."""

import torch
import torch.nn.functional as F

torch.manual_seed(0)
log_probs = torch.randn(6, 2, 5).log_softmax(2)
targets = torch.tensor([1, 1, 2, 2, 3, 3, 4, 4])[::2]
got = F.ctc_loss(log_probs, targets, [6, 6], [2, 2], reduction="none")
want = F.ctc_loss(log_probs, targets.contiguous(), [6, 6], [2, 2], reduction="none")
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
