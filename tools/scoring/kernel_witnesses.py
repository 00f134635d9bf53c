"""Inputs that show a fault, and a judge of kernels that owes nothing to cct."""

import ctypes
import enum
import faulthandler
import math
import mmap
import os
import resource
from collections.abc import Callable
from typing import Any, NamedTuple
from unittest import mock

import torch
from formulas import Tensors
from kernel_formulas import Sample
from mutants import least_wrong
from torch import Tensor

Function = Callable[..., Tensor]


class Site(NamedTuple):
    """What a witness knows of its mutant."""

    example: Sample
    block: int
    limit: Any
    place: int

    def args(
        self, change: Callable[[Tensor], Tensor] = lambda x: x, at: int = 0, **other: Any
    ) -> Tensors:
        """The example with other sizes or another dtype, and with one argument changed."""
        args = list(self.example._replace(**other).args())
        args[at] = change(args[at])
        return tuple(args)

    def ragged(self, change: Callable[[Tensor], Tensor] = lambda x: x) -> Tensors:
        return self.args(change, cols=self.block + 3)


def with_gaps(x: Tensor) -> Tensor:
    """Every other element of a longer tensor."""
    return torch.stack([x, torch.zeros_like(x)], -1)[..., 0]


def in_wider_rows(x: Tensor) -> Tensor:
    return torch.cat([x, torch.full_like(x, 9)], -1)[..., : x.shape[-1]]


def by_columns(x: Tensor) -> Tensor:
    return x.mT.contiguous().mT


def at_an_offset(x: Tensor) -> Tensor:
    return torch.cat([x.new_zeros(1), x.flatten()])[1:].view(x.shape)


def starting_with(value: float, count: int) -> Callable[[Tensor], Tensor]:
    """Fills so many columns of the first row."""

    def change(x: Tensor) -> Tensor:
        x[0, :count] = value
        return x

    return change


def over_32_bits(x: Tensor) -> Tensor:
    """Its later rows are more than 2**31 elements in. Untouched pages take no memory."""
    stride = 3 * 2**30 // (len(x) - 1)
    flags = mmap.MAP_PRIVATE | getattr(mmap, "MAP_NORESERVE", 0x4000)
    pages = mmap.mmap(-1, len(x) * stride * x.element_size(), flags)
    return torch.frombuffer(pages, dtype=x.dtype).view(len(x), stride)[:, : x.shape[1]].copy_(x)


def _before_a_guard_page(sizes: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    """As `torch.empty`, with junk in it. An access past its end is a crash."""
    length = math.prod(sizes) * dtype.itemsize
    if not length:
        return torch.zeros(sizes, dtype=dtype)
    end = length + -length % mmap.PAGESIZE
    memory = torch.frombuffer(mmap.mmap(-1, end + mmap.PAGESIZE), dtype=torch.uint8)
    guard = ctypes.c_void_p(memory.data_ptr() + end)
    if ctypes.CDLL(None).mprotect(guard, mmap.PAGESIZE, 0):
        raise OSError("mprotect failed")
    tail = memory[end - length : end].fill_(0x55)
    return torch.from_numpy(tail.numpy()).view(dtype).view(sizes)


class Verdict(enum.IntEnum):
    RIGHT = 0
    WRONG = 1  # Or it crashes.
    RAISES = 2


def _in_a_fork(is_right: Callable[[], bool]) -> Verdict:
    torch.testing.assert_close(0, 0)  # Its first call imports much, which each fork would repeat.
    if (child := os.fork()) == 0:
        verdict = Verdict.RAISES
        try:
            faulthandler.disable()
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # For what malloc says of its heap.
            verdict = Verdict.RIGHT if is_right() else Verdict.WRONG
        finally:
            os._exit(verdict)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return Verdict.WRONG if status < 0 else Verdict(status)


def _are_close(found: Tensor, expected: Tensor, **tolerances: Any) -> bool:
    try:
        torch.testing.assert_close(found, expected, **tolerances)
    except AssertionError:
        return False
    return True


def by_assert_close(reference: Function, kernel: Function, args: Tensors) -> Verdict:
    """What an ordinary unit test says."""
    expected = reference(*args)
    return _in_a_fork(lambda: _are_close(kernel(*args), expected))


def by_the_truth(reference: Function, kernel: Function, args: Tensors, share: float = 1) -> Verdict:
    """Wrong is a result that is off from double precision by `share` of `least_wrong`, a changed
    argument, or an access past the end of an argument or of the result."""
    dtype = reference(*args).dtype
    truth = reference(*(x.double() if x.is_floating_point() else x for x in args)).to(dtype)
    finite = truth[truth.isfinite()].double()
    rtol = share * least_wrong(dtype)
    atol = rtol * float(finite.square().mean().sqrt()) if len(finite) else 0

    def guarded(x: Tensor) -> Tensor:
        is_whole = x.is_contiguous() and x.untyped_storage().nbytes() == x.nbytes
        return _before_a_guard_page(x.shape, x.dtype).copy_(x) if is_whole else x

    def is_right() -> bool:
        given, before = [guarded(x) for x in args], [x.clone() for x in args]
        with mock.patch("torch.empty", _before_a_guard_page):
            found = kernel(*given)
        return _are_close(found, truth, rtol=rtol, atol=atol, equal_nan=True) and _are_close(
            given, before, rtol=0, atol=0, equal_nan=True
        )

    return _in_a_fork(is_right)
