"""Which operators and autograd Functions are a library's own."""

import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from cct import _functions, _registrations, _torch
from cct._process import native

# The module whose line defined each operator, of those that were defined under `watch_definitions`.
definers: dict[str, str] = {}

_SOURCE_FOLDERS = ("", "src", "python")
_PASSING_ON = (*_torch.DEFINING_FILES, __file__)


def _note_definer(op: str) -> None:
    for frame, _ in traceback.walk_stack(sys._getframe()):
        module = frame.f_globals.get("__name__", "")
        is_pythons = package_of(module) in sys.stdlib_module_names
        if not is_pythons and not frame.f_code.co_filename.startswith(_PASSING_ON):
            definers[op] = module
            return


def watch_definitions() -> Any:
    """Until the result is closed."""
    return native.DefinitionWatch(_note_definer)


def package_of(module: str) -> str:
    return module.partition(".")[0]


def _home_of_operator(op: str) -> str:
    kernel = _torch.functions_of(op).get("kernel")
    return definers.get(op) or getattr(kernel, "__module__", None) or "torch"


def is_in_project(module: str, root: Path) -> bool:
    """The tests may run on an installed copy of the package whose sources are under `root`."""
    package = package_of(module)
    file = _registrations.file_of(sys.modules.get(module))
    if not file or package in ("torch", "cct"):
        return False
    if _registrations.is_installed(file):
        return any(
            (root / folder / package / "__init__.py").is_file() for folder in _SOURCE_FOLDERS
        )
    return Path(file).resolve().is_relative_to(root.resolve())


def operators_of_project(root: Path) -> list[str]:
    others = (op for op in _torch.operator_names() if not op.startswith("aten::"))
    return [op for op in others if is_in_project(_home_of_operator(op), root)]


def _own_among(homes: dict[str, str], is_own: Callable[[str], bool]) -> list[str]:
    """`homes` has each thing's module. A library with none of its own is a front for others."""
    others = [name for name, home in homes.items() if package_of(home) not in ("torch", "cct")]
    return [name for name in others if is_own(homes[name])] or others


def is_concrete(function: Any) -> bool:
    """A base with no forward is no Function to call."""
    return package_of(getattr(function.forward, "__module__", None) or "") != "torch"


def concrete_functions() -> Iterable[Any]:
    return filter(is_concrete, _registrations.autograd_functions())


def _is_private_base(function: Any) -> bool:
    """Its code is checked through its subclasses, which may have to complete it."""
    return bool(function.__name__.startswith("_") and function.__subclasses__())


def import_library(name: str) -> list[str]:
    """Returns its operators, among which are new ones that stand for its Functions."""
    older_operators, older_functions = set(_torch.operator_names()), set(concrete_functions())
    watch = watch_definitions()
    try:
        module = _registrations.import_module(name)
    finally:
        watch.close()
    package = package_of(module.__name__)
    is_script = not hasattr(sys.modules[package], "__path__")

    def is_own(home: str) -> bool:
        if is_script:  # What it imports from beside itself is of the same project.
            return not _registrations.is_installed(_registrations.file_of(sys.modules.get(home)))
        return package_of(home) == package

    new_functions = (each for each in concrete_functions() if each not in older_functions)
    functions = _functions.by_name(each for each in new_functions if not _is_private_base(each))
    homes = {
        op: definers[op] for op in set(_torch.operator_names()) - older_operators if op in definers
    }
    homes |= {op: function.__module__ for op, function in functions.items()}
    own = _own_among(homes, is_own)
    for op in own:
        if op in functions:
            _functions.define_operator(op, functions[op])
    return own
