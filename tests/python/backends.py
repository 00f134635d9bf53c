"""Backends for torch.compile, each with one planted fault."""

import torch
from torch import nn
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func

aten = torch.ops.aten


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 6)
        self.gain = nn.Parameter(torch.rand(6) + 1)
        self.register_buffer("total", torch.zeros(6))

    def forward(self, x):
        hidden = torch.relu(self.linear(x))
        wave = torch.sin(hidden)
        first, second = torch.mul(wave, self.gain).chunk(2, dim=1)
        self.total.add_(hidden.detach().sum(0))
        share = torch.div(first, x.shape[0])
        return nn.functional.dropout(share + second.exp(), 0.25)


def editing(target, edit):
    def planted(module, inputs):
        for node in list(module.graph.nodes):
            if node.target == target:
                edit(node, inputs)
        module.recompile()
        return module.forward

    return planted


def editing_backward(target, edit):
    def compile_backward(module, inputs):
        return make_boxed_func(editing(target, edit)(module, inputs))

    def planted(module, inputs):
        as_it_is = editing(None, None)
        return aot_autograd(
            fw_compiler=lambda *given: make_boxed_func(as_it_is(*given)),
            bw_compiler=compile_backward,
        )(module, inputs)

    return planted


def becomes(target):
    return lambda node, _: setattr(node, "target", target)


def detaches_second_operand(node, _):
    with node.graph.inserting_before(node):
        node.update_arg(1, node.graph.call_method("detach", (node.args[1],)))


def keeps_the_first_size(node, _):
    if isinstance(node.args[1], torch.fx.Node):
        node.update_arg(1, node.args[1].meta["example_value"].node.hint)


def gives_up(node, _):
    raise NotImplementedError(f"no kernel for {node.target.__name__}")


sound = editing(None, None)
wrong_node = editing(torch.sin, becomes(torch.tanh))
wrong_gradient = editing_backward(aten.cos.default, becomes(aten.sin.default))
dropped_gradient = editing(torch.mul, detaches_second_operand)
lost_update = editing("add_", becomes("add"))
fixed_size = editing(torch.div, keeps_the_first_size)
throws = editing(torch.sin, gives_up)


@torch._dynamo.register_backend
def wrong_sine(module, inputs):
    return editing(aten.sin.default, becomes(aten.tanh.default))(module, inputs)
