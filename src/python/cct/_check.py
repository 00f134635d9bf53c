"""The entry points for tests."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cct._report import CheckError, Report


def as_keywords(options: Mapping[str, Any]) -> dict[str, list[str]]:
    """The texts that the flags of these names would be given."""
    given = {name: value for name, value in options.items() if value is not None}
    if given.get("search") is False:
        given["search"] = "off"
    if callable(backend := given.get("compiler")):
        from cct import _compile

        given["compiler"] = _compile.name_backend(backend)
    return {
        name: [
            str(item).removeprefix("torch." if name == "dtypes" else "")
            for item in (value if isinstance(value, list | tuple | set) else [value])
        ]
        for name, value in given.items()
        if value is not False
    }


def check(
    subject: object,
    args: Sequence[Any] | None = None,
    kwargs: Mapping[str, Any] | None = None,
    *,
    checks: str | Sequence[str] | None = None,
    reference: object = None,
    raise_exception: bool = True,
    **options: Any,
) -> Report:
    """Checks an operator, a `custom_op`, an autograd Function, an `nn.Module` or any callable.

    The call with `args` comes first, and a search then goes on to other sizes, values and dtypes,
    unless `search` is false. With a `reference`, a function of the same arguments, the subject must
    also agree with that wherever it takes them.

    An operator needs no `args`: its samples are then found from its schema. Gradients are checked
    wherever a backward exists. The caller's tensors and modules are left as they were.

    `checks` names some in place of the default ones. `options` are the flags of `cct check`, with
    underscores: `seed=1`, `strict=True`, `expect="known.jsonl"`, `in_process=True`.

    Raises `CheckError` if anything fails, unless `raise_exception` is false.
    """
    __tracebackhide__ = True
    from cct._subjects import run

    keywords = as_keywords({"checks": checks, **options})
    return _report(run(subject, args, kwargs, reference, keywords), raise_exception)


def verify(
    reference: object,
    candidate: object,
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None = None,
    *,
    raise_exception: bool = True,
    **options: Any,
) -> Report:
    """Holds a module or a callable to another, as in `verify(model, torch.compile(model), args)`.

    It compares every output, the arguments and buffers after the call, and the gradients of the
    parameters and of the arguments that require one. Either side may be an exported program, or
    the path of one. The caller's tensors and modules are left as they were.

    A search then goes on to other sizes, strides, values and dtypes that the reference takes,
    unless `search` is false. The candidate may refuse those with an exception.

    `options` are the flags of `cct verify`, with underscores: `level="forward"`, `waive="bias"`.

    Raises `CheckError` if the two differ, unless `raise_exception` is false.
    """
    __tracebackhide__ = True
    from cct._sides import run

    return _report(run(reference, candidate, args, kwargs, as_keywords(options)), raise_exception)


def check_subclass(
    wrap: Callable[[Any], Any],
    unwrap: Callable[[Any], Any],
    *patterns: str,
    model: object = None,
    args: Sequence[Any] | None = None,
    kwargs: Mapping[str, Any] | None = None,
    raise_exception: bool = True,
    **options: Any,
) -> Report:
    """Checks a tensor subclass that has a `__torch_dispatch__`, by running operators on it.

    `wrap(plain)` makes an instance, and may be the class itself. A tensor on which it raises stays
    plain. `unwrap(instance)` gives its values as a plain tensor.

    The operators are the registry's, or those that the patterns name. With a `model` and its
    `args`, they are those that the model calls, on its own calls. Each runs with every mix of
    instances and plain tensors, and is held to the same call on `unwrap(wrap(x))`. One that the
    class refuses is listed, and is no failure.

    `options` are those of `check`. Raises `CheckError` if anything fails, unless `raise_exception`
    is false.
    """
    __tracebackhide__ = True
    from cct._subclass import run

    if (model is None) != (args is None and kwargs is None):
        raise TypeError("model and args go together")
    example = None if model is None else (model, () if args is None else args, kwargs or {})
    return _report(run(wrap, unwrap, patterns, example, as_keywords(options)), raise_exception)


def _report(text: str, raise_exception: bool) -> Report:
    __tracebackhide__ = True
    report = Report(text)
    if raise_exception and not report.ok:
        raise CheckError(report)
    return report
