"""Ordinary code passes, a fault of PyTorch's fails no subject, and it hides none of the user's."""

import pytest
import torch
from torch import nn
from torch.testing._internal.two_tensor import TwoTensor

import cct
from support import findings, matrix


def own_faults(subject, *args, **options):
    report = cct.check(subject, args, raise_exception=False, **options)
    found = [finding for finding in findings(report) if not finding.expected]
    assert report.ok == (not found), str(report)
    return found


@pytest.mark.parametrize("data", [2.0, [1, 2, 3, 4], [[True]]])
def test_a_tensor_may_be_made_from_data(data):
    cct.check(lambda x: x * torch.tensor(data), matrix())


def test_a_tensor_may_be_made_like_another():
    cct.check(lambda x: x * x.new_tensor([1, 2, 3, 4]) + x.new(4).fill_(1), matrix())


def test_a_constant_may_be_written_but_not_with_an_argument():
    cct.check(lambda x: x * (torch.tensor([1.0, 2, 3, 4]) + 1).div_(torch.arange(1, 5)), matrix())
    found = own_faults(lambda x: torch.tensor([1.0, 2, 3, 4]).mul_(x[0]), matrix())
    assert {finding.rule for finding in found} == {"inplace_into_plain"}


def test_the_tangent_of_an_inplace_call_is_pytorchs_to_update():
    report = cct.check(lambda x: (x * 2).add_(x).relu_(), matrix())
    assert "PyTorch's own forward AD of an in-place call" in str(report)


def is_plain(*tensors):
    """As docs/reference/checks.md has it."""
    if torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active():
        return False
    is_batched = torch._C._functorch.is_legacy_batchedtensor
    return all(type(t) in (torch.Tensor, torch.nn.Parameter) and not is_batched(t) for t in tensors)


def test_the_guard_holds_for_batched_gradients():
    x, seen = matrix(), []
    y = x * 2
    y.register_hook(lambda grad: seen.append(is_plain(grad)))
    torch.autograd.grad(y, x, torch.ones(2, 3, 4), is_grads_batched=True)
    assert seen == [False]


def test_a_guard_meets_a_rule_and_its_other_path_is_judged():
    def product(slow):
        return lambda a, b: a.clone().mul_(b) if is_plain(a, b) else slow(a, b)

    a, b = matrix().detach(), matrix().detach() + 1
    assert own_faults(product(torch.mul), matrix(), matrix()) == []
    assert "value_mismatch" in {finding.rule for finding in own_faults(product(torch.add), a, b)}
    assert torch.equal(product(torch.mul)(a, TwoTensor(b, b.clone())).b, a * b)
    assert torch.equal(torch.vmap(product(torch.mul), (None, 0))(a, b[None])[0], a * b)


def test_a_guard_of_one_tensor_is_not_enough():
    def product(a, b):
        return a.clone().mul_(b) if is_plain(a) else a * b

    (finding,) = own_faults(product, matrix(), matrix(), checks="operator")
    assert finding.rule == "inplace_into_plain"


class Around(nn.Module):
    def __init__(self, inner, after=lambda y, x: y):
        super().__init__()
        self.inner, self.after = inner, after

    def forward(self, x, *rest):
        y = self.inner(x, *rest)
        return self.after(y[0] if isinstance(y, tuple) else y, x)


FAULTY_LAYERS = {
    "GRU": lambda: (nn.GRU(4, 4), matrix()),
    "LSTMCell": lambda: (nn.LSTMCell(4, 4), matrix()),
    "BatchNorm1d": lambda: (nn.BatchNorm1d(4), matrix()),
    "Embedding": lambda: (nn.Embedding(3, 2, padding_idx=0), torch.tensor([0, 2])),
    "CrossEntropyLoss": lambda: (
        nn.CrossEntropyLoss(label_smoothing=0.1),
        matrix(),
        torch.tensor([0, 3, 1]),
    ),
}


@pytest.mark.parametrize("make", FAULTY_LAYERS.values(), ids=FAULTY_LAYERS)
def test_a_layers_own_fault_is_told_and_does_not_fail(make):
    layer, *args = make()
    report = cct.check(Around(layer), args)
    assert "PyTorch's own aten::" in str(report)
    assert not cct.check(Around(layer), args, fail_on_pytorch=True, raise_exception=False)


@pytest.mark.parametrize("make", [nn.utils.spectral_norm, nn.utils.parametrizations.spectral_norm])
def test_so_is_one_in_a_layers_python_and_it_hides_none_of_the_users(make):
    torch.manual_seed(0)
    layer = make(nn.Linear(4, 8))
    assert f"PyTorch's own {type(layer).__name__} has" in str(cct.check(Around(layer), matrix()))
    halved = Around(layer, lambda y, x: (y + y.detach()) / 2)
    assert {finding.rule for finding in own_faults(halved, matrix())} == {"gradient_mismatch"}


def test_a_parametrized_layer_of_the_users_is_still_theirs():
    class Halved(nn.Linear):
        def forward(self, x):
            y = super().forward(x)
            return (y + y.detach()) / 2

    layer = nn.utils.parametrizations.weight_norm(Halved(4, 2))
    for model in (layer, Around(layer)):
        assert own_faults(model, matrix(), checks="gradcheck") != []


def test_a_part_that_was_made_to_work_in_place_is_the_users_fault():
    layer = nn.TransformerEncoderLayer(4, 2, 4)
    layer.dropout.inplace = True
    assert {finding.rule for finding in own_faults(layer, matrix(), checks="backward")} == {"error"}


def test_padding_a_packed_sequence_is_pytorchs_under_vmap_too():
    def unpacked(x, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(x, lengths)
        return nn.utils.rnn.pad_packed_sequence(packed._replace(data=packed.data * x.sum()))[0]

    cct.check(unpacked, (matrix(), torch.tensor([3, 2, 2, 1])), checks="vmap")


def test_layers_that_do_not_go_together_are_the_users_fault():
    model = nn.Sequential(nn.Linear(4, 2), nn.Sigmoid(), nn.ReLU(inplace=True))
    (finding,) = own_faults(model, matrix(), checks="backward")
    assert finding.rule == "error" and "out of place" in finding.fix


def test_a_fault_under_autocast_is_pytorchs_too():
    linear = torch.autocast("cpu", torch.bfloat16)(
        lambda x, w, b: nn.functional.linear(x, w, bias=b)
    )
    assert own_faults(linear, matrix(), matrix(), torch.ones(3), checks="vmap") == []


def test_a_layers_fault_hides_none_of_the_same_rule():
    def accumulate(y, x):
        return torch.zeros(3, 4).add_(y)  # mine

    found = own_faults(Around(nn.GRU(4, 4), accumulate), matrix(), checks="operator")
    assert [finding.frames[0].source.split()[-1] for finding in found] == ["mine"]


def test_a_layers_wrong_gradient_hides_none_of_the_users():
    def halved(y, x):
        return (y + y.detach()) / 2

    layer = Around(nn.Embedding(3, 2, padding_idx=0), halved)
    found = own_faults(layer, torch.tensor([0, 2]), checks="gradcheck")
    assert {finding.rule for finding in found} == {"gradient_mismatch"}


@pytest.mark.parametrize(
    ("subject", "rule"),
    [
        (lambda x: x * x.sum().item(), "item"),
        (lambda x: torch.zeros(3, 4).copy_(x), "inplace_into_plain"),
        (lambda x: x.new_empty(0).resize_(2).zero_(), "resize"),
        (lambda x: x * x.detach(), "gradient_mismatch"),
        (lambda x: x.as_strided((2,), (1,)) * 1 + torch.empty(2), "unwritten_memory"),
    ],
)
def test_calling_pytorch_wrongly_is_the_users_fault(subject, rule):
    assert rule in {finding.rule for finding in own_faults(subject, matrix())}


def test_a_stock_module_with_a_hook_is_no_longer_pytorchs_alone():
    layer = nn.Linear(4, 2)
    layer.register_forward_hook(lambda module, args, y: y * y.sum().item())
    assert "item" in {finding.rule for finding in own_faults(layer, matrix(), checks="operator")}


def test_an_operator_of_pytorchs_that_is_asked_for_answers_for_itself():
    args = matrix(), torch.tensor([0, 3, 1]), None, 1, -100, 0.1
    assert own_faults(torch.ops.aten.cross_entropy_loss, *args) != []
