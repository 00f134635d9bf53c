"""The parts of a Python reproducer that are the same for every operator.

A script has the lines from the imports to the first function, the functions that it uses, and its
own in place of those that are empty here. Each demonstration raises while its fault is there.
"""

import importlib
import itertools
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

Tensors = list[Tensor]
Change = Callable[[Tensor], Tensor]
Results = Callable[..., Tensors]
assert_close = partial(torch.testing.assert_close, equal_nan=True)


def tensors() -> Tensors:
    raise NotImplementedError


def call(t: Tensors) -> Tensors:
    raise NotImplementedError


def raw_call(t: Tensors) -> Any:
    raise NotImplementedError


def unchanged(x: Tensor) -> Tensor:
    return x


def gradients(outputs: Tensors, t: Tensors, seed: Change, **options: bool) -> Tensors:
    outputs = [y for y in outputs if y.requires_grad]
    torch.manual_seed(0)
    seeds = [seed(torch.randn(y.shape, dtype=y.dtype, device=y.device)) for y in outputs]
    wanted = [x for x in t if x.requires_grad]
    found = torch.autograd.grad(outputs, wanted, seeds, allow_unused=True, **options)
    return [g for g in found if g is not None]


def forward(t: Tensors, seed: Change = unchanged, run: Results = call) -> Tensors:
    return run(t)


def backward(t: Tensors, seed: Change = unchanged, run: Results = call) -> Tensors:
    return gradients(run(t), t, seed)


def double_backward(t: Tensors, seed: Change = unchanged, run: Results = call) -> Tensors:
    seeds = []

    def note(g: Tensor) -> Tensor:
        seeds.append(seed(g).requires_grad_())
        return seeds[-1]

    first = gradients(run(t), t, note, create_graph=True)
    return gradients(first, [*t, *seeds], seed)


def forward_ad(t: Tensors, seed: Change = unchanged, run: Results = call) -> Tensors:
    from torch.autograd.forward_ad import dual_level, make_dual, unpack_dual

    def dual(x: Tensor) -> Tensor:
        return make_dual(x.detach(), seed(torch.randn(x.shape, dtype=x.dtype, device=x.device)))

    torch.manual_seed(0)
    with dual_level():
        outputs = run([dual(x) if x.requires_grad else x for x in t])
        return [part for y in outputs for part in unpack_dual(y) if part is not None]


def layouts(x: Tensor) -> Tensors:
    """The same values, laid out in other ways."""
    x, grad = x.detach(), x.requires_grad
    found = [x.clone(), torch.stack([x, x], -1)[..., 1], torch.stack([x, x])[1]]
    if x.is_floating_point():
        found += [torch._neg_view(-x)]
    if x.dim() > 1:
        found += [x.mT.contiguous().mT, x.movedim(1, -1).contiguous().movedim(-1, 1)]
        found += [torch.cat([x, x], -1)[..., : x.shape[-1]]]
    if x.is_complex():
        found += [x.conj().resolve_conj().conj()]
    return [y.requires_grad_(grad) for y in found]


def expansions(x: Tensor) -> Tensors:
    """Other values, with a stride of 0."""
    slices = [x.detach().narrow(dim, 0, 1) for dim in range(x.dim()) if x.shape[dim] > 1]
    return [y.clone().expand(x.shape).requires_grad_(x.requires_grad) for y in slices]


def is_refused(t: Tensors) -> bool:
    """A forward may refuse a layout with an error of its own."""
    try:
        call(t)
    except Exception as error:
        return "INTERNAL ASSERT" not in str(error)
    return False


def arrangements() -> Iterator[Tensors]:
    def with_other(place: int, kind: int) -> Tensors:
        t = tensors()
        t[place] = [*layouts(t[place]), *expansions(t[place])][kind]
        return t

    yield tensors()
    for place, x in enumerate(tensors()):
        for kind in range(len(layouts(x)) + len(expansions(x))):
            if not is_refused(with_other(place, kind)):
                yield with_other(place, kind)


def second(x: Tensor) -> Tensor:
    return x.detach() * 0.75 if x.is_floating_point() or x.is_complex() else x.clone()


def doubles() -> Tensors:
    wide = [x.detach().to(torch.promote_types(x.dtype, torch.float64)) for x in tensors()]
    return [
        y.requires_grad_(x.requires_grad) if x.is_floating_point() or x.is_complex() else x
        for x, y in zip(tensors(), wide, strict=True)
    ]


def works_on_a_subclass(results: Results, wrapped: str) -> None:
    """`wrapped` has a "w" or a "p" for each input, and then for each gradient or tangent."""
    # It runs each operator on two tensors, as vmap does on a batch.
    from torch.testing._internal.two_tensor import TwoTensor

    def run(change: Change) -> Tensors:
        letters = iter(wrapped)

        def wrap(x: Tensor) -> Tensor:
            is_wrapped = next(letters, wrapped[-1]) == "w"
            return change(x).requires_grad_(x.requires_grad) if is_wrapped else x

        return results([wrap(x) for x in tensors()], wrap)

    found = run(lambda x: TwoTensor(x.detach().clone(), second(x)))
    assert_close([getattr(y, "b", y) for y in found], run(second))


def describes_its_contents(x: Tensor, held: Tensor, is_exposed: bool) -> None:
    def describe(y: Tensor) -> list[Any]:
        if not is_exposed or y.layout != torch.strided or y.numel() == 0:
            return [y.layout, y.shape, y.dtype]
        steps = [step for step, size in zip(y.stride(), y.shape, strict=True) if size > 1]
        return [y.layout, y.shape, y.dtype, steps, y.storage_offset(), y.is_conj(), y.is_neg()]

    assert describe(x) == describe(held), f"it says {describe(x)}, and holds {describe(held)}"
    inner = [y for y in vars(x).values() if isinstance(y, Tensor)]
    assert not any(y.requires_grad for y in inner), "a tensor inside it requires grad"


def class_agrees_with_plain(wrap: Change, unwrap: Change, wrapped: str, check: str) -> None:
    """`wrapped` has a "w" or a "p" for each input, and then for each gradient."""
    from torch.utils._pytree import tree_leaves

    shares = torch._C._is_alias_of
    has_grad = check == "subclass_backward"

    def held(x: Tensor) -> Tensor:
        if type(x) is not Tensor:
            describes_its_contents(x, unwrap(x), shares(unwrap(x), unwrap(x)))
        return x if type(x) is Tensor else unwrap(x)

    def observe(change: Change) -> tuple[Any, ...]:
        letters = iter(wrapped)

        def put(x: Tensor) -> Tensor:
            is_wrapped = next(letters, wrapped[-1]) == "w"
            if is_wrapped and has_grad:
                held(wrap(x))
            y = change(x.detach()) if is_wrapped else x.detach()
            return y.requires_grad_(has_grad and x.requires_grad)

        with torch.inference_mode(check == "subclass_inference"):
            t = [put(x) for x in tensors()]
        views = [x.detach() for x in t]
        torch.manual_seed(0)
        with torch.inference_mode(check in ("subclass_inference", "subclass_serving")):
            made = backward(t, put) if has_grad else tree_leaves(raw_call(t))
        next_random = torch.rand(1)
        with torch.no_grad():
            pairs = [(x, y) for x in t for y in made if isinstance(y, Tensor) and not has_grad]
            aliases = [shares(held(x), held(y)) for x, y in pairs if shares(held(x), held(x))]
            claims = [shares(x, y) for x, y in pairs]
            values = [held(y) if isinstance(y, Tensor) else y for y in (*made, *t, *views)]
        return values, next_random, aliases, claims

    values, next_random, aliases, claims = observe(wrap)
    plain = observe(lambda x: unwrap(wrap(x)).detach())
    assert_close((values, next_random), plain[:2])
    assert claims == plain[3], "its results claim other aliases than plain ones have"
    assert not aliases or aliases == plain[2], "its results share other memory than plain ones do"


def works_on_fakes(results: Results) -> None:
    """torch.compile and torch.export trace with fake tensors, which have no values or memory."""
    from torch._functorch import config
    from torch._subclasses.fake_tensor import FakeTensorMode

    config.fake_tensor_allow_unsafe_data_ptr_access = False
    mode = FakeTensorMode(allow_non_fake_inputs=True)
    t = [mode.from_tensor(x) for x in tensors()]
    with mode:
        results(t)


def fakes_agree_with_real(results: Results) -> None:
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.fx.experimental.symbolic_shapes import ShapeEnv

    def describe(y: Tensor) -> tuple[Any, ...]:
        steps = [step for step, size in zip(y.stride(), y.shape, strict=True) if size > 1]
        return y.dtype, y.shape, steps

    for t in arrangements():
        mode = FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True)
        fakes = [mode.from_tensor(x) for x in t]
        with mode:
            found = results(fakes)
        for fake, real in zip(found, results(t), strict=True):
            if all(isinstance(size, int) for size in fake.shape):  # Else it depends on values.
                claimed, actual = describe(fake), describe(real)
                assert claimed == actual, f"fake {claimed}, real {actual}"


def keeps_sizes_symbolic(results: Results) -> None:
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.fx.experimental.symbolic_shapes import ShapeEnv

    mode = FakeTensorMode(shape_env=ShapeEnv(duck_shape=False))
    t = [x.clone().detach().requires_grad_(x.requires_grad) for x in tensors()]
    fakes = [mode.from_tensor(x) for x in t]
    with mode:
        results(fakes)
    pins = {size: value for size, value in mode.shape_env.replacements.items() if value.is_number}
    assert not pins, f"symbolic sizes became constants: {pins}"


def vmap_agrees_with_a_loop() -> None:
    t = tensors()
    for batched in [[i] for i in range(len(t))] + [list(range(len(t)))]:
        other = [second(x) if i in batched else x for i, x in enumerate(t)]
        loop = [torch.stack(pair) for pair in zip(call(t), call(other), strict=True)]
        for dim in range(max(t[i].dim() for i in batched) + 1):
            dims = [min(dim, x.dim()) if i in batched else None for i, x in enumerate(t)]
            batch = [
                x if d is None else torch.stack([x, y], d)
                for x, y, d in zip(t, other, dims, strict=True)
            ]
            assert_close(torch.vmap(call, in_dims=(dims,))(batch), loop)


def batched_gradients_agree_with_a_loop() -> None:
    """As in torch.autograd.functional.jacobian(vectorize=True)."""
    t = tensors()
    outputs = [y for y in call(t) if y.requires_grad]

    def vjp(*seeds: Tensor) -> Tensors:
        wanted = [x for x in t if x.requires_grad]
        found = torch.autograd.grad(outputs, wanted, seeds, retain_graph=True, allow_unused=True)
        return [g for g in found if g is not None]

    batch = [torch.randn(2, *y.shape, dtype=y.dtype, device=y.device) for y in outputs]
    entries = [vjp(*(seeds[i].clone() for seeds in batch)) for i in range(2)]
    loop = [torch.stack(pair) for pair in zip(*entries, strict=True)]
    assert_close(torch.vmap(vjp)(*batch), loop)


def layouts_agree(results: Results) -> None:
    def plain(t: Tensors) -> Tensors:
        resolved = [x.detach().resolve_conj().resolve_neg() for x in t]
        copies = [y.clone(memory_format=torch.contiguous_format) for y in resolved]
        return [y.requires_grad_(x.requires_grad) for x, y in zip(t, copies, strict=True)]

    for t in arrangements():
        expected = results(plain(t))
        assert_close(results(t), expected)
    expected = results(plain(tensors()))
    for kind in range(8):
        assert_close(results(tensors(), lambda g, kind=kind: (layouts(g) * 8)[kind]), expected)
    ones = results(tensors(), torch.ones_like)
    expanded = results(tensors(), lambda g: g.new_ones(()).expand(g.shape))  # As from sum().
    assert_close(expanded, ones)


def check_twice(function: Callable[..., Any], t: Tensors) -> None:
    first = gradients(list(function(*t)), t, Tensor.requires_grad_, create_graph=True)
    if all(type(g.grad_fn).__name__ != "Error" for g in first):  # Else it is once_differentiable.
        torch.autograd.gradgradcheck(function, t)


def agrees_with_finite_differences(check: Callable[..., Any]) -> None:
    check(lambda *t: tuple(call(list(t))), doubles())
    for place, x in enumerate(doubles()):
        if x.requires_grad:
            alone = [y if i == place else y.detach() for i, y in enumerate(doubles())]
            check(lambda *t: tuple(call(list(t))), alone)


def derivatives(t: Tensors, seeds: list[list[Any]], keeps_graph: bool = False) -> list[Any]:
    """The outputs, or with each list of seeds the gradients of what came before."""
    torch.manual_seed(0)
    values: list[Any] = call(t)
    leaves = [x for x in t if x.requires_grad]
    for step, given in enumerate(seeds, 1):
        pairs = [(y, g) for y, g in zip(values, given, strict=True) if g is not None]
        pairs = [(y, g) for y, g in pairs if y is not None and y.requires_grad]
        values = [torch.zeros_like(x) for x in leaves]
        if pairs:
            roots, weights = zip(*pairs, strict=True)
            again = keeps_graph or step < len(seeds)
            options = {"create_graph": again, "materialize_grads": True}
            values = list(torch.autograd.grad(roots, leaves, weights, **options))
        leaves += [g for g in given if g is not None and g.requires_grad]
    return values


def inner_product(these: list[Any], those: list[Any]) -> float:
    """A zero in the first leaves out even a NaN."""
    pairs = [(a, b.detach()) for a, b in zip(these, those, strict=True) if a is not None]
    terms = [(a.to(torch.complex128).conj() * b)[a != 0] for a, b in pairs]
    return float(sum(term.sum().real for term in terms))


def has_the_right_slope(
    seeds: list[list[Any]], shifts: Tensors, at_sample: bool, limit: float
) -> None:
    """Holds the formula to finite differences along a line through the sample."""

    def at(steps: int) -> tuple[float, list[Any], Tensors]:
        moves = iter(shifts)

        def moved(x: Tensor) -> Tensor:
            y: Tensor = (x.detach() + steps * next(moves)).to(x.dtype)
            return y.requires_grad_()

        t = [moved(x) if x.requires_grad else x for x in tensors()]
        given = [[g if g is None else moved(g) for g in each] for each in seeds[:-1]]
        point = [x for x in itertools.chain(t, *given) if x is not None and x.requires_grad]
        value = inner_product(seeds[-1], derivatives(t, given))
        return value, derivatives(t, [*given, seeds[-1]]), [x.detach() for x in point]

    inner = [[g if g is None else g.detach().requires_grad_() for g in s] for s in seeds[:-1]]
    first = derivatives(tensors(), inner, keeps_graph=True) if inner else []
    if any(type(g.grad_fn).__name__ == "Error" for g in first):
        return  # It is once_differentiable.
    if at_sample:
        formula, numeric = inner_product(shifts, at(0)[1]), (at(1)[0] - at(-1)[0]) / 2
    else:  # On average, since in a narrow dtype the steps are long.
        runs = [at(steps) for steps in range(-4, 5)]
        formula, numeric = 0.0, (runs[-1][0] - runs[0][0]) / 8
        for (_, one, start), (_, other, end) in itertools.pairwise(runs):
            travel = [b.to(torch.complex128) - a for a, b in zip(start, end, strict=True)]
            formula += (inner_product(travel, one) + inner_product(travel, other)) / 16
    assert abs(formula - numeric) <= limit, (
        f"over one step, the formula gives a change of {formula}, and the function has {numeric}"
    )


def agrees_with_a_wider_dtype(
    seeds: list[list[Any]], wider: torch.dtype, place: tuple[int, int], limit: float
) -> None:
    def element(change: Change) -> Any:
        t = [change(x.detach()).requires_grad_(x.requires_grad) for x in tensors()]
        given = [
            [g if g is None else change(g.detach()).requires_grad_(step < len(seeds)) for g in each]
            for step, each in enumerate(seeds, 1)
        ]
        return derivatives(t, given)[place[0]].flatten()[place[1]].item()

    def widened(x: Tensor) -> Tensor:
        is_inexact = x.is_floating_point() or x.is_complex()
        return x.to(torch.promote_types(x.dtype, wider)) if is_inexact else x

    own, wide = element(unchanged), element(widened)
    assert abs(own - wide) <= limit, f"{own} in the sample's dtype, and {wide} in {wider}"


def keeps_precision(results: Results) -> None:
    """A gradient that passes through a narrower dtype underflows."""
    assert_close([g * 1e100 for g in results(doubles(), lambda g: g * 1e-100)], results(doubles()))


def leaves_its_inputs() -> None:
    for arranged in arrangements():
        t = [x.detach() for x in arranged]
        before = [x.clone() for x in t]
        call(t)
        assert_close(t, before, rtol=0, atol=0)


def shares_no_memory() -> None:
    for t in arrangements():
        seen = [x.untyped_storage().data_ptr() for x in t]
        for y in call([x.detach() for x in t]):
            assert y.untyped_storage().data_ptr() not in seen, "an output shares its memory"
            seen.append(y.untyped_storage().data_ptr())


def backward_leaves_its_tensors() -> None:
    t = tensors()
    outputs = call(t)
    watched = [(x, x.detach().clone()) for x in (*t, *outputs)]

    def watch(g: Tensor) -> Tensor:
        watched.append((g, g.clone()))
        return g

    gradients(outputs, t, watch)
    for after, before in watched:
        assert_close(after, before, rtol=0, atol=0)


def writes_all_its_memory(results: Results) -> None:
    torch.use_deterministic_algorithms(True, warn_only=True)  # New memory then holds NaN.
    for y in results(tensors()):
        assert not y.isnan().any(), y


def has_an_autograd_kernel() -> None:
    warnings.filterwarnings("error", ".*autograd kernel was not registered")
    backward(tensors())


def runs(results: Results) -> None:
    for t in arrangements():
        results(t)


def device_agrees_with_cpu(
    results: Results, there: Results, device: str, stays_on_cpu: list[bool]
) -> None:
    def moved(x: Tensor) -> Tensor:
        y = x.detach()
        whole = y.new_empty(0).set_(y.untyped_storage())
        if y.is_contiguous() and y.numel() == whole.numel():
            y = y.to(device)
        else:
            y = whole.to(device).as_strided(x.shape, x.stride(), x.storage_offset())
        return y.detach().requires_grad_(x.requires_grad)

    if device.startswith("lazy"):
        importlib.import_module("torch._lazy.ts_backend").init()
    randn = torch.randn  # A device draws other numbers.
    torch.randn = lambda sizes, dtype, device: randn(sizes, dtype=dtype).to(device)

    torch.manual_seed(0)
    t = tensors()
    expected = results(t) + t
    torch.manual_seed(0)
    t = [x if stays else moved(x) for x, stays in zip(tensors(), stays_on_cpu, strict=True)]
    found = results(t, run=there)
    for y in map(torch.clone, found):  # A wrapper may claim the device and hold a CPU tensor.
        is_inexact = y.is_floating_point() or y.is_complex()
        assert not (y.is_cpu and y.dim() and is_inexact), "on the CPU"
    assert_close([y.cpu() for y in found + t], expected)


def trace_agrees_with_eager(results: Results) -> None:
    from torch.jit._trace import trace  # PyTorch 2.16 has no public name for it.

    torch._C._debug_set_autodiff_subgraph_inlining(False)  # As in a larger graph.
    expected = results(tensors())
    traced = trace(lambda *t: tuple(call(list(t))), tuple(tensors()), check_trace=False)
    for _ in range(3):  # The executor has done its optimizing by the third run.
        assert_close(results(tensors(), run=lambda t: list(traced(*t))), expected)


def compiled_agrees_with_eager(
    subject: Callable[..., Any],
    backend: Any,
    inputs_by_dynamic: dict[bool, list[Callable[[], Tensors]]],
    written: list[bool],
    differentiates: bool,
) -> None:
    def run(function: Callable[..., Any], make: Callable[[], Tensors]) -> dict[str, Any]:
        given = [x if differentiates else x.detach() for x in make()]
        inputs = [
            x.clone() if is_written and x.requires_grad else x
            for x, is_written in zip(given, written, strict=True)
        ]
        torch.manual_seed(0)
        outputs = function(*inputs)
        leaves = [x for x in given if x.requires_grad]
        roots = [y for y in outputs if y is not None and y.requires_grad]
        torch.manual_seed(1)
        seeds = [torch.randn(y.shape, dtype=y.dtype).to(y.device) for y in roots]
        grads = [torch.zeros_like(x) for x in leaves]
        if roots and leaves:
            grads = torch.autograd.grad(roots, leaves, seeds, materialize_grads=True)
        return {"outputs": outputs, "inputs": inputs, "grads": list(grads)}

    config: Any = importlib.import_module("torch._inductor.config")
    config.fallback_random, config.fx_graph_cache = True, False
    for dynamic, makers in inputs_by_dynamic.items():
        torch.compiler.reset()
        compiled = torch.compile(subject, backend=backend, dynamic=dynamic, fullgraph=True)
        for make in makers:
            assert_close(run(compiled, make), run(subject, make))
