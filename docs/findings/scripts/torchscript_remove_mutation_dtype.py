"""The pass that removes mutation turns `ge_` into `ge`, whose result is bool."""

import torch
from torch.jit._trace import trace  # torch.jit.trace, which 2.16 does not export.

x = torch.ones(1)
graph = trace(lambda x: x.clone().ge_(x), x).graph.copy()
torch._C._jit_pass_remove_mutation(graph)
got = torch._C._create_function_from_graph("f", graph)(x).dtype
want = x.clone().ge_(x).dtype
assert got == want, f"{got} should be {want}"
