"""Sound subjects: a function as PyTorch has it, and its forward and backward written by hand."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

Tensors = tuple[Tensor, ...]


class Formula(NamedTuple):
    reference: Callable[..., Tensor]
    forward: Callable[..., Tensor]
    backward: Callable[..., Tensors]  # Takes the gradient, and then the inputs.
    sizes: tuple[str, ...] = ("rc",)  # For each input, letters for its rows and columns.
    is_positive: bool = False


def row_sum(x: Tensor) -> Tensor:
    return x.sum(-1, keepdim=True)


def row_mean(x: Tensor) -> Tensor:
    return x.mean(-1, keepdim=True)


def softmax(x: Tensor) -> Tensor:
    powers = (x - x.amax(-1, keepdim=True)).exp()
    return powers / row_sum(powers)


def through_softmax(g: Tensor, p: Tensor) -> Tensor:
    return p * (g - row_sum(g * p))


def silu_slope(x: Tensor) -> Tensor:
    return x.sigmoid() * (1 + x * (1 - x.sigmoid()))


def normal_cdf(x: Tensor) -> Tensor:
    return (1 + (x / math.sqrt(2)).erf()) / 2


def inverse_rms(x: Tensor) -> Tensor:
    return (row_mean(x.square()) + 1e-5).rsqrt()


def through_rms(g: Tensor, x: Tensor) -> Tensor:
    r = inverse_rms(x)
    return r * (g - x * r * row_mean(g * x * r))


def centred(x: Tensor) -> Tensor:
    return x - row_mean(x)


def root_of_width(x: Tensor) -> Tensor:
    """`math.sqrt` would pin a symbolic size."""
    return x.new_ones(x.shape[-1]).sum().sqrt()


def weights_of(q: Tensor, k: Tensor) -> Tensor:
    return softmax(q @ k.T / root_of_width(q))


def through_attention(g: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensors:
    p = weights_of(q, k)
    scores = through_softmax(g @ v.T, p) / root_of_width(q)
    return scores @ k, scores.T @ q, p.T @ g


def in_two_halves(a: Tensor, b: Tensor) -> Tensor:
    half = a.shape[-1] // 2
    return a[:, :half] @ b[:half] + a[:, half:] @ b[half:]


FORMULAS = {
    "square": Formula(torch.square, lambda x: x * x, lambda g, x: (2 * g * x,)),
    "sin": Formula(
        torch.sin, lambda x: 2 * (x / 2).sin() * (x / 2).cos(), lambda g, x: (g * x.cos(),)
    ),
    "exp": Formula(
        torch.exp, lambda x: (x * math.log2(math.e)).exp2(), lambda g, x: (g * x.exp(),)
    ),
    "log": Formula(
        torch.log, lambda x: x.log2() * math.log(2), lambda g, x: (g / x,), is_positive=True
    ),
    "relu": Formula(torch.relu, lambda x: x * (x > 0), lambda g, x: (g * (x > 0),)),
    "hardtanh": Formula(
        functional.hardtanh, lambda x: x.clamp(-1, 1), lambda g, x: (g * (x.abs() < 1),)
    ),
    "tanh": Formula(
        torch.tanh, lambda x: x.sinh() / x.cosh(), lambda g, x: (g * (1 - x.tanh().square()),)
    ),
    "silu": Formula(functional.silu, lambda x: x * x.sigmoid(), lambda g, x: (g * silu_slope(x),)),
    "gelu": Formula(
        functional.gelu,
        lambda x: x * normal_cdf(x),
        lambda g, x: (g * (normal_cdf(x) + x * (-x * x / 2).exp() / math.sqrt(2 * math.pi)),),
    ),
    "softplus": Formula(
        functional.softplus,
        lambda x: x.relu() + (-x.abs()).exp().log1p(),
        lambda g, x: (g * x.sigmoid(),),
    ),
    "swiglu": Formula(
        lambda a, b: functional.silu(a) * b,
        lambda a, b: a * b * a.sigmoid(),
        lambda g, a, b: (g * b * silu_slope(a), g * a * a.sigmoid()),
        ("rc", "rc"),
    ),
    "softmax": Formula(
        lambda x: x.softmax(-1), softmax, lambda g, x: (through_softmax(g, softmax(x)),)
    ),
    "log_softmax": Formula(
        lambda x: x.log_softmax(-1),
        lambda x: x - x.logsumexp(-1, keepdim=True),
        lambda g, x: (g - softmax(x) * row_sum(g),),
    ),
    "logsumexp": Formula(
        lambda x: x.logsumexp(-1, keepdim=True),
        lambda x: x.amax(-1, keepdim=True) - softmax(x).amax(-1, keepdim=True).log(),
        lambda g, x: (g * softmax(x),),
    ),
    "layer_norm": Formula(
        lambda x: functional.layer_norm(x, x.shape[-1:]),
        lambda x: centred(x) * inverse_rms(centred(x)),
        lambda g, x: (centred(through_rms(g, centred(x))),),
    ),
    "rms_norm": Formula(
        lambda x, w: functional.rms_norm(x, w.shape, w, 1e-5),
        lambda x, w: x * inverse_rms(x) * w,
        lambda g, x, w: (through_rms(g * w, x), (g * x * inverse_rms(x)).sum(0)),
        ("rc", "c"),
    ),
    "cumsum": Formula(
        lambda x: x.cumsum(-1),
        lambda x: x @ x.new_ones(x.shape[-1], x.shape[-1]).triu(),
        lambda g, _: (g.flip(-1).cumsum(-1).flip(-1),),
    ),
    "variance": Formula(
        lambda x: x.var(-1, correction=0, keepdim=True),
        lambda x: row_mean(centred(x).square()),
        lambda g, x: (2 * g * centred(x) / x.shape[-1],),
    ),
    "product": Formula(torch.mm, in_two_halves, lambda g, a, b: (g @ b.T, a.T @ g), ("rc", "cr")),
    "attention": Formula(
        lambda q, k, v: functional.scaled_dot_product_attention(q[None], k[None], v[None])[0],
        lambda q, k, v: weights_of(q, k) @ v,
        through_attention,
        ("rc", "rc", "rc"),
    ),
}
