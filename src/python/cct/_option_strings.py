"""The strings that a parameter may be, as far as the source of its function shows."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from cct import _frames

_DEEPEST_HELPER = 2


def _is_named(node: ast.AST, name: str) -> bool:
    """A backward has it as an attribute of its context."""
    return name in (getattr(node, "id", None), getattr(node, "attr", None))


def _strings_in(node: ast.AST, scope: dict[str, Any]) -> Iterator[str]:
    """Those that are written there, and those of the tables that it names."""
    for part in ast.walk(node):
        value = scope.get(part.id) if isinstance(part, ast.Name) else getattr(part, "value", None)
        items = value if isinstance(value, list | tuple | set | frozenset | dict) else [value]
        yield from sorted(item for item in items if isinstance(item, str))


def _passed_on(call: ast.Call, name: str, helper: Any) -> list[str]:
    """The helper's names for it."""
    places = zip(inspect.signature(helper).parameters, call.args, strict=False)
    given = [*places, *((each.arg or "", each.value) for each in call.keywords)]
    return [formal for formal, value in given if _is_named(value, name)]


def _tested_in(function: Any, name: str, depth: int) -> Iterator[str]:
    function = inspect.unwrap(getattr(function, "__func__", function))
    if depth < 0 or not inspect.isfunction(function) or not _frames.is_users(function.__code__):
        return
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError):
        return
    scope = function.__globals__
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare) and _is_named(node.left, name):
            for other in node.comparators:
                yield from _strings_in(other, scope)
        elif isinstance(node, ast.Match) and _is_named(node.subject, name):
            for case in node.cases:
                yield from _strings_in(case.pattern, scope)
        elif isinstance(node, ast.Subscript) and _is_named(node.slice, name):
            if isinstance(node.value, ast.Name) and isinstance(scope.get(node.value.id), dict):
                yield from _strings_in(node.value, scope)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            helper = scope.get(node.func.id)
            for formal in _passed_on(node, name, helper) if inspect.isfunction(helper) else ():
                yield from _tested_in(helper, formal, depth - 1)


def strings_for(parameter: inspect.Parameter, functions: list[Any]) -> list[str]:
    literal = re.search(r"Literal\[(.*?)\]", str(parameter.annotation))
    declared = re.findall(r"""['"](.*?)['"]""", literal[1]) if literal else []
    tested = (x for each in functions for x in _tested_in(each, parameter.name, _DEEPEST_HELPER))
    return [*declared, *tested]
