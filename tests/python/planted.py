"""An operator with a fault for each default check, and its mended twin.

`planted::NAME` has the fault, and `mended::NAME` does not. A comment marks the line that a finding
must start at, with the fault's name.
"""

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

FAULTS = {}  # By name: its check and its rule.
libraries = {space: torch.library.Library(space, "FRAGMENT") for space in ("planted", "mended")}


def twins(check, rule):
    def register(define):
        FAULTS[define.__name__] = (check, rule)
        define(f"planted::{define.__name__}", True)
        define(f"mended::{define.__name__}", False)

    return register


def composite(name, function, key="CompositeImplicitAutograd"):
    space, base = name.split("::")
    libraries[space].define(f"{base}(Tensor x) -> Tensor")
    libraries[space].impl(base, function, key)


def save_input(ctx, inputs, output):
    ctx.save_for_backward(inputs[0])


def square(name, *, kernel=None, fake=None, backward=None):
    """x * x by a kernel that PyTorch cannot see into, with any of its parts replaced."""

    def in_numpy(x):
        return torch.tensor(np.square(x.flatten().numpy(force=True)), device=x.device).view(x.shape)

    op = torch.library.custom_op(
        name, kernel or in_numpy, mutates_args=(), schema="(Tensor x) -> Tensor"
    )
    op.register_fake(fake or (lambda x: x.new_empty(x.shape)))
    op.register_autograd(
        backward or (lambda ctx, grad: grad * 2 * ctx.saved_tensors[0]), setup_context=save_input
    )
    return op


@twins("operator", "item")
def item(name, faulty):
    def scale(x):
        if faulty:
            return x * x.max().item()  # item
        return x * x.max()

    composite(name, scale)


@twins("operator", "item")
def truth(name, faulty):
    def flip(x):
        if faulty:
            return -x if bool(x.sum() < 0) else x * 1  # truth
        return torch.where(x.sum() < 0, -x, x)

    composite(name, flip)


@twins("operator", "data_ptr")
def tolist(name, faulty):
    def count(x):
        if faulty:
            return x * len(x.flatten().tolist())  # tolist
        return x * x.numel()

    composite(name, count)


@twins("operator", "data_ptr")
def pointer(name, faulty):
    def copy(x):
        if faulty and x.data_ptr() == 1:  # pointer
            return x * 2
        return x * 1

    composite(name, copy)


@twins("backward", "data_ptr")
def to_numpy(name, faulty):
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        if faulty:
            grad = torch.from_numpy(grad.detach().numpy())  # to_numpy
        return grad * 2 * x

    square(name, backward=backward)


@twins("backward", "inplace_into_plain")
def in_place(name, faulty):
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        if faulty:
            return (x * 2).mul_(grad)  # in_place
        return (x * 2).mul(grad)

    square(name, backward=backward)


@twins("forward_ad", "inplace_into_plain")
def tangent(name, faulty):
    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            ctx.save_for_forward(x)
            return x * x

        @staticmethod
        def backward(ctx, grad):
            return grad * 2 * ctx.saved_tensors[0]

        @staticmethod
        def jvp(ctx, x_t):
            (x,) = ctx.saved_tensors
            if faulty:
                return (x * 2).mul_(x_t)  # tangent
            return (x * 2).mul(x_t)

    composite(name, Square.apply)


@twins("double_backward", "inplace_into_plain")
def second_order(name, faulty):
    class Product(torch.autograd.Function):
        @staticmethod
        def forward(ctx, a, b):
            ctx.save_for_backward(a, b)
            return a * b

        @staticmethod
        def backward(ctx, grad):
            a, b = ctx.saved_tensors
            if faulty:
                return b.clone().mul_(grad), a * grad  # second_order
            return b * grad, a * grad

    square(name, backward=lambda ctx, grad: Product.apply(grad, ctx.saved_tensors[0] * 2))


@twins("gradcheck", "gradient_mismatch")
def gradient(name, faulty):
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return grad * (3 if faulty else 2) * x  # gradient

    square(name, backward=backward)


@twins("gradcheck", "gradient_mismatch")
def detached(name, faulty):
    def backward(ctx, grad):
        return grad * 2 * ctx.saved_tensors[0].detach()  # detached

    square(name, backward=backward if faulty else once_differentiable(backward))


@twins("schema", "undeclared_write")
def write(name, faulty):
    def kernel(x):
        y = x if faulty else x.clone()
        return y.mul_(y.clone()).clone(memory_format=torch.contiguous_format)  # write

    square(name, kernel=kernel)


@twins("schema", "backward_overwrites")
def overwrite(name, faulty):
    def backward(ctx, grad):
        grad = grad.mul_(2) if faulty else grad * 2  # overwrite
        return grad * ctx.saved_tensors[0]

    square(name, backward=backward)


@twins("meta", "meta_mismatch")
def strides(name, faulty):
    def fake(x):
        return torch.empty_like(x) if faulty else x.new_empty(x.shape)  # strides

    square(name, fake=fake)


@twins("meta", "meta_pins_size")
def pin(name, faulty):
    def fake(x):
        if x.dim() > 0 and x.shape[0] > 1000:  # A guard, which is no fault.
            raise ValueError("too long")
        return x.new_empty([int(size) if faulty else size for size in x.shape])  # pin

    square(name, fake=fake)


@twins("meta", "meta_missing")
def no_fake(name, faulty):
    @torch.library.custom_op(name, mutates_args=())
    def positives(x: Tensor) -> Tensor:  # no_fake
        return (x.flatten() > 0).nonzero().contiguous()

    if not faulty:
        size = lambda: torch.library.get_ctx().new_dynamic_size()  # noqa: E731
        positives.register_fake(lambda x: x.new_empty(size(), 1, dtype=torch.long))


@twins("layout", "layout_mismatch")
def dense(name, faulty):
    def kernel(x):
        x = x if faulty else x.contiguous()
        flat = x.as_strided([x.numel()], [1]) if x.numel() * x.itemsize <= room(x) else x.flatten()
        return flat.mul(flat).view(x.shape)  # dense

    def room(x):
        return x.untyped_storage().nbytes() - x.storage_offset() * x.itemsize

    square(name, kernel=kernel)


@twins("vmap", "vmap_mismatch")
def batching(name, faulty):
    op = square(name)

    @op.register_vmap
    def rule(info, in_dims, x):
        x = x.movedim(in_dims[0], 0)
        return op(x).flip(0) if faulty else op(x), 0  # batching
