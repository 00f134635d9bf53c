"""Which operators and autograd Functions are a library's own."""

import contextlib
import re
import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from cct import _functions, _registrations, _torch
from cct._process import native
from cct._report import first_few

# For each operator that was defined under `watch_definitions`: the module whose line did that, and
# the one that was being imported, which may have called a helper of another package's.
definers: dict[str, list[str]] = {}

_SOURCE_FOLDERS = ("", "src", "python")
_PASSING_ON = (*_torch.DEFINING_FILES, __file__)
_DEFINES = re.compile(
    rb"def backward\(|\bbackward = |def forward\(\s*(ctx|cls)\b"
    rb"|\b(custom_op|triton_op|library\.define|Library)\("
)
_NO_LIBRARY_CODE = re.compile(r"(^|\.)(tests?|test_\w*|benchmarks?|examples?|__main__)(\.|$)")


def _note_definer(op: str) -> None:
    frames = [
        (module, frame.f_code.co_name)
        for frame, _ in traceback.walk_stack(sys._getframe())
        if package_of(module := frame.f_globals.get("__name__", "")) not in sys.stdlib_module_names
        and not frame.f_code.co_filename.startswith(_PASSING_ON)
    ]
    importing = [module for module, code in frames if code == "<module>" and module != "__main__"]
    if frames:
        definers[op] = [frames[0][0], *([] if _is_ours(frames[0][0]) else importing[:1])]


def watch_definitions() -> Any:
    """Until the result is closed."""
    return native.DefinitionWatch(_note_definer)


def package_of(module: str) -> str:
    return module.partition(".")[0]


def _is_ours(module: str) -> bool:
    """Whether it is PyTorch's or cct's, and so no user's."""
    return package_of(module) in ("torch", "cct")


def _homes_of_operator(op: str) -> list[str]:
    kernel = _torch.functions_of(op).get("kernel")
    return [*definers.get(op, ()), *filter(None, [getattr(kernel, "__module__", None)])]


def is_in_project(module: str, root: Path) -> bool:
    """The tests may run on an installed copy of the package whose sources are under `root`."""
    package = package_of(module)
    file = _registrations.file_of(sys.modules.get(module))
    if not file or _is_ours(module):
        return False
    if _registrations.is_installed(file):
        return any(
            (root / folder / package / "__init__.py").is_file() for folder in _SOURCE_FOLDERS
        )
    return Path(file).resolve().is_relative_to(root.resolve())


def operators_of_project(root: Path) -> list[str]:
    others = (op for op in _torch.operator_names() if not op.startswith("aten::"))
    return [op for op in others if any(is_in_project(x, root) for x in _homes_of_operator(op))]


def is_concrete(function: Any) -> bool:
    """A base with no forward is no Function to call."""
    return package_of(getattr(function.forward, "__module__", None) or "") != "torch"


def concrete_functions() -> Iterable[Any]:
    return filter(is_concrete, _registrations.autograd_functions())


def _is_private_base(function: Any) -> bool:
    """Its backward is checked through a subclass, which may have to complete it."""
    inherits = ("backward" not in vars(each) for each in function.__subclasses__())
    return bool(function.__name__.startswith("_") and any(inherits))


def _unimported_definers(package: ModuleType) -> list[str]:
    """The submodules whose text seems to define a Function or an operator."""
    found = []
    for folder in map(Path, getattr(package, "__path__", ())):
        for file in sorted(folder.rglob("*.py")):
            within = ".".join(file.relative_to(folder).with_suffix("").parts)
            name = f"{package.__name__}.{within}".removesuffix(".__init__")
            is_candidate = name not in sys.modules and not _NO_LIBRARY_CODE.search(within)
            if is_candidate and file.is_file() and _DEFINES.search(file.read_bytes()):
                found.append(name)
    return found


def _tell(text: str, names: list[str]) -> None:
    if names:
        print(f"cct: {text}: {first_few(names)}", file=sys.stderr)


class _Additions:
    """The operators and Functions that have been defined since it was made."""

    def __init__(self) -> None:
        self._older = set(_torch.operator_names()), set(concrete_functions())

    def functions(self) -> dict[str, Any]:
        new = (each for each in concrete_functions() if each not in self._older[1])
        return _functions.by_name(each for each in new if not _is_private_base(each))

    def from_homes(self, accepts: Callable[[str], bool]) -> list[str]:
        operators = set(_torch.operator_names()) - self._older[0]
        homes = {op: _homes_of_operator(op) for op in operators if op in definers}
        homes |= {op: [function.__module__] for op, function in self.functions().items()}
        return [
            name
            for name, its in homes.items()
            if any(accepts(home) and not _is_ours(home) for home in its)
        ]


def import_library(name: str) -> list[str]:
    """Returns its operators, among which are new ones that stand for its Functions."""
    additions = _Additions()
    with contextlib.closing(watch_definitions()):
        module = _registrations.import_module(name)
        package = package_of(module.__name__)
        is_script = not hasattr(sys.modules[package], "__path__")

        def is_own(home: str) -> bool:
            if is_script:  # What it imports from beside itself is of the same project.
                file = _registrations.file_of(sys.modules.get(home))
                return not _registrations.is_installed(file)
            return package_of(home) == package

        if not additions.from_homes(is_own):  # It leaves its users to import what they need.
            for submodule in _unimported_definers(module):
                try:
                    _registrations.import_module(submodule)
                except RuntimeError as error:
                    _tell(f"{submodule} cannot be imported", [str(error)])
        else:
            left = _unimported_definers(module)
            _tell(f"{name} does not import these, which need an --import of their own", left)

    own = additions.from_homes(is_own)
    if not own:
        own = additions.from_homes(bool)
        _tell(f"{name} defines nothing itself, so cct checks what it imports", sorted(own))
    for op, function in additions.functions().items():
        if op in own:
            _functions.define_operator(op, function)
    return own
