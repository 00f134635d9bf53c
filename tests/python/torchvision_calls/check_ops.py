"""Ordinary tests of torchvision's operators, for `pytest --cct` to record."""

import pytest
import torch
from torchvision import ops

BOXES = [[0, 0.3, 0.6, 4.2, 3.7], [1, 1.1, 0.2, 3.4, 4.6]]


def values(*sizes):
    return torch.rand(sizes, dtype=torch.float64, requires_grad=True)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("name", ["roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool"])
def test_pooling(name):
    x = values(2, 4, 6, 6)
    getattr(ops, name)(x, torch.tensor(BOXES, dtype=x.dtype), 2).square().sum().backward()
    assert x.grad.any()


def test_a_box_that_reaches_the_edge():
    x = values(1, 1, 3, 3)
    ops.ps_roi_pool(x, torch.tensor([[0, 0, 0, 3, 3]], dtype=x.dtype), 1).sum().backward()
    assert x.grad.sum() == pytest.approx(1)


def test_deform_conv2d():
    x, offset, weight = values(1, 2, 4, 4), values(1, 8, 3, 3), values(3, 2, 2, 2)
    ops.deform_conv2d(
        x, offset, weight, values(3), mask=values(1, 4, 3, 3)
    ).square().sum().backward()
    assert offset.grad.any()


def test_nms():
    boxes = torch.tensor([[0, 0, 2, 2], [0, 0, 2, 2.1], [3, 3, 4, 4]])
    assert ops.nms(boxes, torch.tensor([0.9, 0.8, 0.7]), 0.5).tolist() == [0, 2]
