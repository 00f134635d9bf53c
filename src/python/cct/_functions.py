"""Gives an autograd Function a schema from its signature, so that the search can find it samples.

The operator serves the search alone. Each sample is then checked as a call of the Function itself.
"""

import inspect
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch

from cct import _registrations, _torch
from cct._callable import Callable, takes_context
from cct._option_strings import strings_for
from cct._outputs import Sight
from cct._references import dtype_numbered

# By an annotation's text, which is all that `from __future__ import annotations` leaves.
_BY_ANNOTATION = {
    r"(list|sequence|tuple)\[\w*tensor(, \.\.\.)?\]": "Tensor[]",
    r"(list|sequence|tuple)\[int(, (int|\.\.\.))*\]|size": "int[]",
    r"\w*tensor": "Tensor",
    "int": "int",
    "float": "float",
    "bool": "bool",
    "dtype": "ScalarType",
}
# For a parameter with neither an annotation nor a default. Any other is taken for a tensor.
_BY_NAME = {
    r"dim|axis|k|(\w+_)?(dim|size|bits)|(n|num)_\w+|groups|stride|padding|dilation": "int",
    r"eps|epsilon|p|tau|temperature|threshold|momentum|\w+_(rate|prob|eps)": "float",
    r"training|inplace|causal|(is|has|use)_\w+": "bool",
}
# A default of 0, 1 or None hides a term, so the search also takes one that is valid for most.
_OTHER_FLOAT = 0.75


class _Parameter(NamedTuple):
    name: str
    type: str  # In the schema. Empty for one that keeps its default, or that cannot be made.
    default: Any
    choices: tuple[Any, ...] = ()  # The search gives an index into these.
    is_starred: bool = False

    def values(self, searched: Any) -> list[Any]:
        if self.choices:
            return [self.choices[searched % len(self.choices)]]
        if self.type.startswith("ScalarType") and isinstance(searched, int):
            return [dtype_numbered(searched)]
        return list(searched) if self.is_starred else [searched]

    def source(self) -> str:
        """The same, for a script."""
        if self.choices:
            return f"{self.choices!r}[{self.name} % {len(self.choices)}]"
        return "*" * self.is_starred + self.name if self.type else repr(self.default)


class _Function(NamedTuple):
    kind: Any
    parameters: list[_Parameter]

    def arguments(self, searched: Iterable[Any]) -> tuple[Any, ...]:
        given = iter(searched)
        for each in self.parameters:
            if not each.type and each.default is inspect.Parameter.empty:
                raise TypeError(
                    f"cct cannot make a value for {each.name}. Record its calls with pytest --cct, "
                    "or give one to cct.check"
                )
        groups = (x.values(next(given)) if x.type else [x.default] for x in self.parameters)
        return tuple(value for group in groups for value in group)


by_operator: dict[str, _Function] = {}
_libraries: list[Any] = []


def _first_match(table: dict[str, str], text: str) -> str:
    return next((kind for form, kind in table.items() if re.fullmatch(form, text)), "")


def _annotated_type(annotation: object) -> str:
    text = annotation.__name__ if type(annotation) is type else str(annotation)
    text = re.sub(r"<class '(.*?)'>", r"\1", text)
    text = re.sub(r"\b(\w+\.)+(?=\w)", "", text).lower()
    inner = re.sub(r"^optional\[(.*)\]$|^(.*) \| none$", r"\1\2", text)
    # Of a union, the first member that can be made.
    members = re.split(r" \| |, (?![^[]*\])", re.sub(r"^union\[(.*)\]$", r"\1", inner))
    kind = next(filter(None, (_first_match(_BY_ANNOTATION, each) for each in members)), "")
    return f"{kind}?" if kind and inner != text else kind


def _type_of(parameter: inspect.Parameter) -> str:
    """A number's default is kept, since the search cannot know its range. A dim's is not."""
    default, name = parameter.default, parameter.name.lower()
    is_annotated = parameter.annotation not in (parameter.empty, Any, "Any")
    annotated = _annotated_type(parameter.annotation) if is_annotated else ""
    if default is parameter.empty:
        return annotated if is_annotated else _first_match(_BY_NAME, name) or "Tensor"
    if isinstance(default, bool):
        return "bool"
    if default is None and (annotated.startswith("Tensor") or name in ("weight", "bias")):
        return "Tensor?"
    return "int" if name in ("dim", "axis") and isinstance(default, int) else ""


def _choices_for(parameter: inspect.Parameter, function: Any) -> tuple[Any, ...]:
    default = parameter.default
    given = [] if default is parameter.empty else [default]
    if strings := strings_for(parameter, [function.forward, function.backward]):
        return tuple(dict.fromkeys([*given, *strings]))
    if parameter.annotation is parameter.empty:
        is_float = type(default) is float or (default is None and parameter.name.endswith("scale"))
    else:
        is_float = _annotated_type(parameter.annotation).startswith("float")
    return (default, _OTHER_FLOAT) if is_float and default in (None, 0, 1) else ()


def _parameter_from(parameter: inspect.Parameter, function: Any) -> _Parameter:
    name, default = parameter.name, parameter.default
    if parameter.kind == parameter.VAR_POSITIONAL:
        return _Parameter(name, "Tensor[]", default, is_starred=True)
    if choices := _choices_for(parameter, function):
        if len(choices) != 2:
            return _Parameter(f"{name}_choice", "int", default, choices)
        other = re.sub(r"\W", "_", str(choices[1]), flags=re.ASCII)
        return _Parameter(f"{name}_is_{other}", "bool", default, choices)
    return _Parameter(name, _type_of(parameter), default)


def _parameters_of(function: Any) -> list[_Parameter]:
    parameters = list(inspect.signature(function.forward).parameters.values())
    if takes_context(function):
        del parameters[:1]
    return [_parameter_from(each, function) for each in parameters if each.kind < each.KEYWORD_ONLY]


def by_name(functions: Iterable[Any]) -> dict[str, Any]:
    """Each under its package and its class, as in "entmax::Entmax15Function"."""
    named: dict[str, Any] = {}
    taken = set(_torch.operator_names())
    for function in sorted(set(functions), key=lambda each: (each.__module__, each.__qualname__)):
        package, *within = function.__module__.split(".")
        name = re.sub(r"[^\w:]", "_", f"{package}::{function.__name__}", flags=re.ASCII)
        if name in named or name in taken:
            name += f"_in_{within[-1] if within else package}"
        while name in named or name in taken:
            name += "_"
        named[name] = function
    return named


def define_operator(op: str, kind: Any) -> None:
    function = by_operator[op] = _Function(kind, _parameters_of(kind))
    searched = [each for each in function.parameters if each.type]

    def kernel(*args: Any) -> list[Any]:
        return Sight().tensors_of(kind.apply(*function.arguments(args)))

    namespace, _, name = op.partition("::")
    library = torch.library.Library(namespace, "FRAGMENT")
    formals = ", ".join(f"{each.type} {each.name}" for each in searched)
    library.define(f"{name}({formals}) -> Tensor[]")
    library.impl(name, kernel, "CompositeImplicitAutograd")
    _libraries.append(library)
    _registrations.callables[op] = kind.forward

    found = f"importlib.import_module({kind.__module__!r}).{kind.__qualname__}"
    words = ", ".join(each.source() for each in function.parameters)
    call = f"lambda {', '.join(each.name for each in searched)}: {found}.apply({words})"
    packet = f"importlib.import_module('types').SimpleNamespace(default={call})"
    _registrations.stand_ins[op] = [f"torch.ops.{namespace}.{name} = {packet}"]


def callable_for(op: str, args: list[Any]) -> Callable:
    """No tensor requires grad, so the checks differentiate those that the backward serves."""
    function = by_operator[op]
    detached = _torch.tree_map_only(torch.Tensor, torch.Tensor.detach, args)
    call = Callable(function.kind, function.arguments(detached), {})
    call.name = op
    return call
