"""An RNN reads the strided batch_sizes of a packed sequence as if they were contiguous."""

import torch
from torch.nn.utils.rnn import PackedSequence

torch.manual_seed(0)
gru, data = torch.nn.GRU(2, 1), torch.randn(5, 2)
batch_sizes = torch.tensor([3, 1, 2, 0])[::2]
got = gru(PackedSequence(data, batch_sizes))[1]
want = gru(PackedSequence(data, batch_sizes.contiguous()))[1]
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
