"""A sound tensor subclass, a sound one that rounds, and a variation of them for each fault."""

import contextlib

import torch
import torch.nn.functional as F
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten
Key = torch._C.DispatchKey


@contextlib.contextmanager
def lazy_bits_honoured():
    """Inside __torch_dispatch__, PyTorch no longer resolves conjugate and negative views."""
    with (
        torch._C._SetExcludeDispatchKeyGuard(Key.Conjugate, False),
        torch._C._SetExcludeDispatchKeyGuard(Key.Negative, False),
    ):
        yield


class Holder(torch.Tensor):
    @staticmethod
    def __new__(cls, held):
        if held.layout != torch.strided:
            raise NotImplementedError("it holds only dense tensors")
        with torch.inference_mode(held.is_inference()):
            made = torch.Tensor._make_wrapper_subclass(cls, **cls.metadata_of(held))
        made.take_bits_of(held)
        return made

    def __init__(self, held):
        self.held = held.detach() if held.requires_grad else held

    def __repr__(self):
        return f"{type(self).__name__}({self.held})"

    @staticmethod
    def metadata_of(held):
        return {
            "size": held.shape,
            "strides": held.stride(),
            "storage_offset": held.storage_offset(),
            "dtype": held.dtype,
            "device": held.device,
        }

    def take_bits_of(self, held):
        torch._C._set_conj(self, held.is_conj())
        torch._C._set_neg(self, held.is_neg())

    def __tensor_flatten__(self):
        return ["held"], None

    @classmethod
    def __tensor_unflatten__(cls, parts, context, sizes, strides):
        return cls(parts["held"])

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        if not cls.knows(types):
            return NotImplemented
        with lazy_bits_honoured():
            return cls.handle(func, args, kwargs or {})

    @classmethod
    def knows(cls, types):
        return all(issubclass(kind, cls | FakeTensor | FunctionalTensor) for kind in types)

    @classmethod
    def handle(cls, func, args, kwargs):
        if func.has_kernel_for_dispatch_key(Key.CompositeImplicitAutograd) and (
            torch._C._dispatch_has_kernel_for_dispatch_key(
                func.name(), Key.CompositeImplicitAutograd
            )
        ):
            return cls.composite(func, args, kwargs)
        results = cls.compute(func, *tree_map_only(cls, unwrap, (args, kwargs)))
        if func.is_view and not isinstance(args[0], cls):
            return results
        return cls.finish(func, args, kwargs, tree_map_only(torch.Tensor, cls, results))

    @classmethod
    def composite(cls, func, args, kwargs):
        # In inference mode it arrives whole. `func.decompose` would prefer Python's version to the
        # C++ one, and a few of those differ.
        return func._op_dk(Key.CompositeImplicitAutograd, *args, **kwargs)

    @classmethod
    def compute(cls, func, args, kwargs):
        return func(*args, **kwargs)

    @classmethod
    def finish(cls, func, args, kwargs, results):
        for out in tree_leaves(kwargs):
            if isinstance(out, cls):  # It may have been resized.
                out.data = cls(out.held)
        return return_and_correct_aliasing(func, args, kwargs, results)


def unwrap(instance):
    return instance.held


class Coarse(torch.Tensor):
    """A matrix in steps of 1/16, which supports a few operators."""

    @staticmethod
    def __new__(cls, steps):
        return torch.Tensor._make_wrapper_subclass(
            cls, steps.shape, steps.stride(), dtype=torch.float32
        )

    def __init__(self, steps):
        self.steps = steps

    @classmethod
    def of(cls, x):
        if x.dim() != 2 or x.dtype != torch.float32:
            raise ValueError("it takes only float32 matrices")
        return cls((x * 16).round().int())

    def restored(self):
        return self.steps / 16

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        if func in (aten.t.default, aten.detach.default):
            return return_and_correct_aliasing(func, args, {}, cls(func(args[0].steps)))
        if func in (aten.mm.default, aten.addmm.default, aten.sin.default):
            return cls.of(cls.scaled(func(*tree_map_only(cls, cls.restored, args), **kwargs or {})))
        raise NotImplementedError(f"no {func} yet")

    @staticmethod
    def scaled(result):
        return result


class CoarseAtRandom(Coarse):
    @staticmethod
    def scaled(result):
        return (result * 16 + torch.rand_like(result)).floor() / 16


class CoarseAndOff(Coarse):
    @staticmethod
    def scaled(result):
        return result * 1.25


class Scaled(torch.Tensor):
    """A tensor and one factor, which alone is written by a product with a number."""

    @staticmethod
    def __new__(cls, held, scale=None):
        return torch.Tensor._make_wrapper_subclass(cls, held.shape, dtype=held.dtype)

    def __init__(self, held, scale=None):
        self.held, self.scale = held.detach(), torch.ones(()) if scale is None else scale

    def restored(self):
        return (self.held * self.scale).to(self.dtype)

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        if func is aten.clone.default and not kwargs:
            return cls(args[0].held.clone(), cls.copied(args[0].scale))
        if func is aten.mul_.Tensor and isinstance(args[1], float):
            args[0].scale.mul_(args[1])
            return args[0]
        return NotImplemented

    copied = staticmethod(torch.clone)


class SharesItsScale(Scaled):
    copied = staticmethod(lambda scale: scale)


class Outer(Holder):
    pass


def elsewhere(x):
    """The same in all but its memory."""
    with torch.inference_mode(x.is_inference()):
        copy = x.new_empty(0).set_(
            x.untyped_storage().clone(), x.storage_offset(), x.shape, x.stride()
        )
        return copy.conj() if x.is_conj() else copy


FAULTS = []  # The class, the rule that it breaks, and a pattern that shows that.


def breaks(rule, pattern):
    def register(kind):
        FAULTS.append((kind, rule, pattern))
        return kind

    return register


@breaks("subclass_mismatch", "aten::softmax.int")
class AlwaysTheLastDim(Holder):
    @classmethod
    def compute(cls, func, args, kwargs):
        if func is aten._softmax.default:
            return func(args[0], -1, False)
        return func(*args, **kwargs)


@breaks("subclass_mismatch", "aten::tanh")
class WrongInTheBackward(Holder):
    @classmethod
    def compute(cls, func, args, kwargs):
        return func(*args[:: -1 if func is aten.tanh_backward.default else 1], **kwargs)


@breaks("subclass_mismatch", "aten::equal")
class EqualsEverything(Holder):
    @classmethod
    def compute(cls, func, args, kwargs):
        return func is aten.equal.default or func(*args, **kwargs)


@breaks("subclass_mismatch", "aten::exp")
class ComputesInSinglePrecision(Holder):
    @classmethod
    def compute(cls, func, args, kwargs):
        if func is aten.exp.default and args[0].dtype == torch.float64:
            return func(args[0].float()).double()
        return func(*args, **kwargs)


class WithAFunction(Holder):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        if func is torch.Tensor.cos:
            return NotImplemented
        with torch._C.DisableTorchFunctionSubclass():
            return cls.function(func, args, kwargs or {})

    @staticmethod
    def function(func, args, kwargs):
        return func(*args, **kwargs)


@breaks("subclass_mismatch", "aten::linear")
class ForgetsTheBias(WithAFunction):
    @staticmethod
    def function(func, args, kwargs):
        return func(*args) if func is F.linear else func(*args, **kwargs)


@breaks("subclass_mismatch", "aten::embedding")
class DoublesItsRows(WithAFunction):
    @staticmethod
    def function(func, args, kwargs):
        return func(*args, **kwargs) * 2 if func is F.embedding else func(*args, **kwargs)


@breaks("subclass_mismatch", "aten::linear")
class CutsTheGraph(WithAFunction):
    @staticmethod
    def function(func, args, kwargs):
        return func(*args, **kwargs).detach() if func is F.linear else func(*args, **kwargs)


def dropping(keyword):
    def compute(cls, func, args, kwargs):
        return func(*args, **{key: value for key, value in kwargs.items() if key != keyword})

    return type(f"Drops_{keyword}", (Holder,), {"compute": classmethod(compute)})


breaks("subclass_random", "aten::uniform_")(dropping("generator"))
breaks("subclass_mismatch", "aten::empty_like")(dropping("dtype"))
breaks("subclass_mismatch", "aten::zeros_like")(dropping("device"))
breaks("subclass_mismatch", "aten::contiguous")(dropping("memory_format"))


@breaks("subclass_mismatch", "aten::mm")
class WidensHalves(Holder):
    @classmethod
    def compute(cls, func, args, kwargs):
        result = func(*args, **kwargs)
        return result.float() if func is aten.mm.default and result.itemsize == 2 else result


@breaks("subclass_mismatch", "aten::masked_fill.Scalar")
class MasksByArithmetic(Holder):
    @classmethod
    def compute(cls, func, args, kwargs):
        if func is aten.masked_fill.Scalar and args[0].is_floating_point():
            return (args[0] * ~args[1] + args[1] * args[2]).to(args[0].dtype)
        return func(*args, **kwargs)


@breaks("subclass_stale", "aten::mm")
class CachesItsOperand(Holder):
    @classmethod
    def handle(cls, func, args, kwargs):
        if func is aten.mm.default and isinstance(args[1], cls):
            args = (args[0], vars(args[1]).setdefault("cached", args[1].held.clone()))
        return super().handle(func, args, kwargs)


@breaks("subclass_throws", "aten::where.self")
class TakesAllForInstances(Holder):
    @classmethod
    def handle(cls, func, args, kwargs):
        if func is aten.where.self:
            return cls(func(*(x.held for x in args)))
        return super().handle(func, args, kwargs)


@breaks("subclass_throws", "aten::t")
class ViewsAsInferenceTensors(Holder):
    @staticmethod
    def __new__(cls, held):
        made = torch.Tensor._make_wrapper_subclass(cls, **cls.metadata_of(held))
        made.take_bits_of(held)
        return made


@breaks("subclass_metadata", "aten::t")
class ClaimsToBeContiguous(Holder):
    @staticmethod
    def metadata_of(held):
        return Holder.metadata_of(held) | {"strides": held.contiguous().stride()}


@breaks("subclass_metadata", "aten::gt.Scalar")
class ClaimsToBeFloat(Holder):
    @staticmethod
    def metadata_of(held):
        return Holder.metadata_of(held) | (
            {"dtype": torch.float32} if held.dtype == torch.bool else {}
        )


@breaks("subclass_offset", "aten::select.int")
class StartsAtZero(Holder):
    @staticmethod
    def metadata_of(held):
        return Holder.metadata_of(held) | {"storage_offset": 0}


@breaks("subclass_lazy_bit", "aten::_neg_view")
class DropsTheNegativeBit(Holder):
    def take_bits_of(self, held):
        torch._C._set_conj(self, held.is_conj())


@breaks("subclass_inner_grad", "aten::sin")
class KeepsHistory(Holder):
    def __init__(self, held):
        self.held = held


@breaks("subclass_view_copies", "aten::narrow")
class CopiesSlices(Holder):
    @classmethod
    def compute(cls, func, args, kwargs):
        result = func(*args, **kwargs)
        if func is not aten.slice.Tensor:
            return result
        return elsewhere(result)


@breaks("subclass_copy_shares", "aten::clone")
class ClonesLazily(Holder):
    @classmethod
    def compute(cls, func, args, kwargs):
        is_plain_clone = func is aten.clone.default and not kwargs
        return aten.alias.default(args[0]) if is_plain_clone else func(*args, **kwargs)


@breaks("subclass_alias", "aten::permute")
class HidesItsViews(Holder):
    @classmethod
    def finish(cls, func, args, kwargs, results):
        return results if func.is_view else super().finish(func, args, kwargs, results)


@breaks("subclass_lost_write", "aten::neg")
class RebindsOnAWrite(Holder):
    @classmethod
    def handle(cls, func, args, kwargs):
        if func is not aten.neg_.default:
            return super().handle(func, args, kwargs)
        args[0].held = elsewhere(args[0].held).neg_()
        return args[0]


@breaks("subclass_writes_input", "aten::relu")
class SavesMemory(Holder):
    @classmethod
    def compute(cls, func, args, kwargs):
        return args[0].relu_().clone() if func is aten.relu.default else func(*args, **kwargs)


@breaks("subclass_random", "aten::rand_like")
class ForksTheGenerator(Holder):
    @classmethod
    def compute(cls, func, args, kwargs):
        with torch.random.fork_rng(devices=[]):
            return func(*args, **kwargs)


@breaks("subclass_random", "aten::native_dropout")
class TriesEachCallFirst(Holder):
    @classmethod
    def compute(cls, func, args, kwargs):
        if not func._schema.is_mutable:
            func(*args, **kwargs)
        return func(*args, **kwargs)


@breaks("subclass_inference_gap", "aten::linear")
class KnowsNoComposite(Holder):
    @classmethod
    def composite(cls, func, args, kwargs):
        return NotImplemented


@breaks("subclass_round_trip", "subclass::deepcopy")
class CopiesShallowly(Holder):
    def __deepcopy__(self, memo):
        return type(self)(self.held).requires_grad_(self.requires_grad)


@breaks("subclass_round_trip", "subclass::save")
class HoldsALambda(Holder):
    def __init__(self, held):
        super().__init__(held)
        self.hook = lambda: None


@breaks("subclass_round_trip", "subclass::parameter")
class DetachesToItsParent(Holder):
    @classmethod
    def handle(cls, func, args, kwargs):
        return args[0].held if func is aten.detach.default else super().handle(func, args, kwargs)


@breaks("subclass_round_trip", "subclass::flatten")
class UnflattensAsItsParent(Holder):
    @classmethod
    def __tensor_unflatten__(cls, parts, context, sizes, strides):
        return Holder(parts["held"])


@breaks("subclass_round_trip", "subclass::compile_mixed")
class KnowsOnlyItself(Holder):
    @classmethod
    def knows(cls, types):
        return set(types) == {cls}


@breaks("subclass_other_class", "subclass::other_class")
class KnowsEveryClass(Holder):
    @classmethod
    def knows(cls, types):
        return True
