#pragma once

#include <string_view>

// The parts of a Python reproducer that are the same for every operator. Each script defines
// `tensors()` and `call(t)` before these, and `results(t, seed)` from one of the first four. Each
// demonstration raises while its fault is there.
namespace cct::demonstrations {

inline constexpr std::string_view kForward = R"(
def results(t, seed=None):
    return call(t)
)";

inline constexpr std::string_view kGradients = R"(
def gradients(outputs, t, seed, **options):
    outputs = [y for y in outputs if y.requires_grad]
    torch.manual_seed(0)
    seeds = [seed(torch.randn(y.shape, dtype=y.dtype, device=y.device)) for y in outputs]
    wanted = [x for x in t if x.requires_grad]
    found = torch.autograd.grad(outputs, wanted, seeds, allow_unused=True, **options)
    return [g for g in found if g is not None]
)";

inline constexpr std::string_view kBackward = R"(
def results(t, seed=lambda g: g):
    return gradients(call(t), t, seed)
)";

inline constexpr std::string_view kDoubleBackward = R"(
def results(t, seed=lambda g: g):
    seeds = []
    note = lambda g: seeds.append(seed(g).requires_grad_()) or seeds[-1]
    first = gradients(call(t), t, note, create_graph=True)
    return gradients(first, [*t, *seeds], seed)
)";

inline constexpr std::string_view kForwardAd = R"(
def results(t, seed=lambda g: g):
    from torch.autograd.forward_ad import dual_level, make_dual, unpack_dual

    def dual(x):
        return make_dual(x.detach(), seed(torch.randn(x.shape, dtype=x.dtype, device=x.device)))

    torch.manual_seed(0)
    with dual_level():
        outputs = call([dual(x) if x.requires_grad else x for x in t])
        return [part for y in outputs for part in unpack_dual(y) if part is not None]
)";

inline constexpr std::string_view kLayouts = R"(
def layouts(x):
    """The same values, laid out in other ways."""
    x, grad = x.detach(), x.requires_grad
    found = [x.clone(), torch.stack([x, x], -1)[..., 1], torch.stack([x, x])[1]]
    if x.dim() > 1:
        found += [x.mT.contiguous().mT, x.movedim(1, -1).contiguous().movedim(-1, 1)]
        found += [torch.cat([x, x], -1)[..., : x.shape[-1]]]
    if x.is_complex():
        found += [x.conj().resolve_conj().conj()]
    return [y.requires_grad_(grad) for y in found]


def arrangements():
    yield tensors()
    for place, x in enumerate(tensors()):
        for y in layouts(x):
            yield [y if i == place else other for i, other in enumerate(tensors())]
)";

inline constexpr std::string_view kSecondValues = R"(
def second(x):
    return x.detach() * 0.75 if x.is_floating_point() or x.is_complex() else x.clone()
)";

// This needs WRAPPED: a "w" or a "p" for each of `t`, and then for each gradient or tangent.
inline constexpr std::string_view kOnSubclass = R"(
# TwoTensor is a subclass that runs each operator on two tensors, as vmap does on a batch.
from torch.testing._internal.two_tensor import TwoTensor


def run(change):
    letters = iter(WRAPPED)

    def wrap(x):
        is_wrapped = next(letters, WRAPPED[-1]) == "w"
        return change(x).requires_grad_(x.requires_grad) if is_wrapped else x

    return results([wrap(x) for x in tensors()], wrap)


found = run(lambda x: TwoTensor(x.detach().clone(), second(x)))
assert_close([getattr(y, "b", y) for y in found], run(second))
)";

inline constexpr std::string_view kOnFakes = R"(
# torch.compile and torch.export trace with fake tensors, which have no values and no memory.
from torch._functorch import config
from torch._subclasses.fake_tensor import FakeTensorMode

config.fake_tensor_allow_unsafe_data_ptr_access = False
mode = FakeTensorMode(allow_non_fake_inputs=True)
t = [mode.from_tensor(x) for x in tensors()]
with mode:
    results(t)
)";

inline constexpr std::string_view kFakesAgainstReal = R"(
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv


def describe(y):
    return y.dtype, y.shape, [step for step, size in zip(y.stride(), y.shape) if size > 1]


for t in arrangements():
    mode = FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True)
    fakes = [mode.from_tensor(x) for x in t]
    with mode:
        found = results(fakes)
    for fake, real in zip(found, results(t), strict=True):
        if all(isinstance(size, int) for size in fake.shape):  # Else it depends on values.
            assert describe(fake) == describe(real), f"fake {describe(fake)}, real {describe(real)}"
)";

inline constexpr std::string_view kOnSymbols = R"(
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

mode = FakeTensorMode(shape_env=ShapeEnv(duck_shape=False))
fakes = [mode.from_tensor(x.clone().detach().requires_grad_(x.requires_grad)) for x in tensors()]
with mode:
    results(fakes)
pins = {size: value for size, value in mode.shape_env.replacements.items() if value.is_number}
assert not pins, f"symbolic sizes became constants: {pins}"
)";

inline constexpr std::string_view kVmapForward = R"(
t = tensors()
for batched in [[i] for i in range(len(t))] + [range(len(t))]:
    other = [second(x) if i in batched else x for i, x in enumerate(t)]
    loop = [torch.stack(pair) for pair in zip(call(t), call(other))]
    for dim in range(max(t[i].dim() for i in batched) + 1):
        dims = [min(dim, x.dim()) if i in batched else None for i, x in enumerate(t)]
        batch = [x if d is None else torch.stack([x, y], d) for x, y, d in zip(t, other, dims)]
        assert_close(torch.vmap(call, in_dims=(dims,))(batch), loop)
)";

inline constexpr std::string_view kVmapBackward = R"(
# As in torch.autograd.functional.jacobian(vectorize=True).
t = tensors()
outputs = [y for y in call(t) if y.requires_grad]


def backward(*seeds):
    wanted = [x for x in t if x.requires_grad]
    found = torch.autograd.grad(outputs, wanted, seeds, retain_graph=True, allow_unused=True)
    return [g for g in found if g is not None]


batch = [torch.randn(2, *y.shape, dtype=y.dtype, device=y.device) for y in outputs]
entries = [backward(*(seeds[i].clone() for seeds in batch)) for i in range(2)]
assert_close(torch.vmap(backward)(*batch), [torch.stack(pair) for pair in zip(*entries)])
)";

inline constexpr std::string_view kLayoutsAgree = R"(
expected = results([x.detach().contiguous().requires_grad_(x.requires_grad) for x in tensors()])
for t in arrangements():
    assert_close(results(t), expected)
for kind in range(7):
    assert_close(results(tensors(), lambda g: (layouts(g) * 7)[kind]), expected)
ones = results(tensors(), torch.ones_like)
assert_close(results(tensors(), lambda g: g.new_ones(()).expand(g.shape)), ones)  # As from sum().
)";

inline constexpr std::string_view kInDoublePrecision = R"(
def doubles():
    wide = [x.detach().to(torch.promote_types(x.dtype, torch.float64)) for x in tensors()]
    return [
        y.requires_grad_(x.requires_grad) if x.is_floating_point() or x.is_complex() else x
        for x, y in zip(tensors(), wide)
    ]
)";

inline constexpr std::string_view kGradgradcheck = R"(
def CHECK(function, t):
    first = gradients(function(*t), t, torch.Tensor.requires_grad_, create_graph=True)
    if all(type(g.grad_fn).__name__ != "Error" for g in first):  # Else it is once_differentiable.
        torch.autograd.gradgradcheck(function, t)
)";

// This needs CHECK, a function like gradcheck.
inline constexpr std::string_view kGradcheck = R"(
CHECK(lambda *t: tuple(call(t)), doubles())
for place, x in enumerate(doubles()):
    if x.requires_grad:
        alone = [y if i == place else y.detach() for i, y in enumerate(doubles())]
        CHECK(lambda *t: tuple(call(t)), alone)
)";

inline constexpr std::string_view kKeepsPrecision = R"(
# A gradient that passes through a narrower dtype underflows.
assert_close([g * 1e100 for g in results(doubles(), lambda g: g * 1e-100)], results(doubles()))
)";

inline constexpr std::string_view kLeavesInputs = R"(
for t in arrangements():
    t = [x.detach() for x in t]
    before = [x.clone() for x in t]
    call(t)
    assert_close(t, before, rtol=0, atol=0)
)";

inline constexpr std::string_view kSharesNoMemory = R"(
for t in arrangements():
    seen = [x.untyped_storage().data_ptr() for x in t]
    for y in call([x.detach() for x in t]):
        assert y.untyped_storage().data_ptr() not in seen, "an output shares its memory"
        seen.append(y.untyped_storage().data_ptr())
)";

inline constexpr std::string_view kBackwardLeavesTensors = R"(
t = tensors()
outputs = call(t)
watched = [(x, x.detach().clone()) for x in (*t, *outputs)]
gradients(outputs, t, lambda g: watched.append((g, g.clone())) or g)
for after, before in watched:
    assert_close(after, before, rtol=0, atol=0)
)";

inline constexpr std::string_view kWritesAllMemory = R"(
torch.use_deterministic_algorithms(True, warn_only=True)  # New memory then holds NaN.
for y in results(tensors()):
    assert not y.isnan().any(), y
)";

inline constexpr std::string_view kHasAutogradKernel = R"(
import warnings

warnings.filterwarnings("error", ".*autograd kernel was not registered")
results(tensors())
)";

inline constexpr std::string_view kRuns = R"(
for t in arrangements():
    results(t)
)";

inline constexpr std::string_view kAgainstDevice = R"(
def moved(x):
    y = x.detach()
    whole = y.new_empty(0).set_(y.untyped_storage())
    if y.is_contiguous() and y.numel() == whole.numel():
        y = y.to(DEVICE)
    else:
        y = whole.to(DEVICE).as_strided(x.shape, x.stride(), x.storage_offset())
    return y.detach().requires_grad_(x.requires_grad)


if DEVICE.startswith("lazy"):
    importlib.import_module("torch._lazy.ts_backend").init()
randn = torch.randn  # A device draws other numbers.
torch.randn = lambda sizes, dtype, device: randn(sizes, dtype=dtype).to(device)

torch.manual_seed(0)
t = tensors()
expected = results(t) + t
call = call_on_device
torch.manual_seed(0)
t = [x if stays else moved(x) for x, stays in zip(tensors(), STAYS_ON_CPU)]
found = results(t)
for y in map(torch.clone, found):  # A wrapper may claim the device and hold a CPU tensor.
    assert not (y.is_cpu and y.dim() and (y.is_floating_point() or y.is_complex())), "on the CPU"
assert_close([y.cpu() for y in found + t], expected)
)";

inline constexpr std::string_view kAgainstTrace = R"(
torch._C._debug_set_autodiff_subgraph_inlining(False)  # As in a larger graph.
expected = results(tensors())
eager = call
traced = torch.jit.trace(lambda *t: tuple(eager(list(t))), tuple(tensors()), check_trace=False)
call = lambda t: list(traced(*t))
for _ in range(3):  # The executor has done its optimizing by the third run.
    assert_close(results(tensors()), expected)
)";

inline constexpr std::string_view kAgainstCompiled = R"(
def run(function, make):
    """The outputs, the inputs as the call leaves them, and their gradients."""
    given = [x if GRADIENTS else x.detach() for x in make()]
    inputs = [x.clone() if w and x.requires_grad else x for x, w in zip(given, WRITTEN)]
    torch.manual_seed(0)
    outputs = function(*inputs)
    seen = {"outputs": outputs, "inputs": inputs}
    leaves = [x for x in given if x.requires_grad]
    roots = [y for y in outputs if y is not None and y.requires_grad]
    torch.manual_seed(1)
    seeds = [torch.randn(y.shape, dtype=y.dtype).to(y.device) for y in roots]
    gradients = [torch.zeros_like(x) for x in leaves]
    if roots and leaves:
        gradients = torch.autograd.grad(roots, leaves, seeds, materialize_grads=True)
    return {**seen, "gradients": list(gradients)}


config = importlib.import_module("torch._inductor.config")
config.fallback_random, config.fx_graph_cache = True, False
for dynamic, calls in CALLS.items():
    torch.compiler.reset()
    compiled = torch.compile(subject, backend=BACKEND, dynamic=dynamic, fullgraph=True)
    for make in calls:
        assert_close(run(compiled, make), run(subject, make))
)";

}  // namespace cct::demonstrations
