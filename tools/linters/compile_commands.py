"""How CMake compiles each source, whether alone or in a unit with others."""

import json
import re
import shlex
from pathlib import Path

UNITED_SOURCE = re.compile(r'^#include "(.*)"$', re.MULTILINE)


class CompileCommands:
    def __init__(self, root: Path, build: Path) -> None:
        self._root = root
        self._commands: dict[Path, list[str]] = {}
        for row in json.loads((build / "compile_commands.json").read_text()):
            file = Path(row["file"])
            is_unit = file.parent.name == "Unity"
            for source in UNITED_SOURCE.findall(file.read_text()) if is_unit else [file]:
                self._commands[Path(source)] = shlex.split(row["command"])
        self._template = self._commands[build / "src/pch_quick.cpp"]
        self.compiler = Path(self._template[0])

    def flags(self, source: Path) -> list[str]:
        """With the compiler, and without the files. For one that is not built here, likely ones."""
        command = self._commands.get(self._root / source)
        if command is None:
            includes = self._root / ("opinfo" if source.parts[0] == "opinfo" else "tests")
            return [*self._template[: self._template.index("-o")], f"-I{includes}"]
        return command[: command.index("-o")]

    def target(self, source: Path) -> str:
        """The same for the sources of one CMake target."""
        command = self._commands.get(self._root / source)
        if command is None:
            return str(source)
        return command[command.index("-o") + 1].partition(".dir/")[0]
