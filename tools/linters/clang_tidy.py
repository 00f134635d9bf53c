"""Runs clang-tidy, and remembers by their content the sources that passed."""

import hashlib
import json
import os
import re
import shlex
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
INCLUDE_FOLDERS = ("src", "include", "tests", "opinfo", "tools", "tools/cli")
COUNT_OF_HIDDEN_WARNINGS = re.compile(r"^\d+ warnings? generated\.\n", re.MULTILINE)


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


class ClangTidy:
    def __init__(self, root: Path, build: Path, cache: Path) -> None:
        self._root = root
        self._build = build
        self._cache = cache
        database = json.loads((build / "compile_commands.json").read_text())
        self._commands = {Path(row["file"]): shlex.split(row["command"]) for row in database}
        self._template = self._commands[build / "src/pch_quick.cpp"]
        self._version = output_of("clang-tidy", "--version")
        # The precompiled header was made with the compiler's own built-in headers.
        self._resource_dir = output_of(self._template[0], "-print-resource-dir")

    def covering(self, files: list[Path], all_sources: list[Path]) -> list[Path]:
        """The sources among `files`, and one more for each header that none of them includes."""
        sources = [file for file in files if file.suffix == ".cpp"]
        headers = {self._root / file for file in files if file.suffix == ".h"}
        for source in [*sources, *all_sources]:
            if headers and (reached := headers & self._closure(source)):
                headers -= reached
                sources.append(source)
        return sorted(set(sources))

    def run(self, sources: list[Path], jobs: int, fix: bool) -> bool:
        self._cache.mkdir(parents=True, exist_ok=True)
        stale = [source for source in sources if not self._stamp(source).exists()]
        print(f"clang-tidy: {len(stale)} files, {len(sources) - len(stale)} unchanged", flush=True)
        self._write_database(stale)
        # Two processes that fix one header would apply each fix twice.
        pool = ThreadPoolExecutor(1 if fix else jobs)
        try:
            return all(list(pool.map(lambda source: self._check(source, fix), stale)))
        finally:
            pool.shutdown(cancel_futures=True)

    def _command(self, source: Path) -> list[str]:
        """How CMake compiles the source, or would if it were built here, and on its own."""
        path = self._root / source
        if path in self._commands:
            return self._commands[path]
        # A test in a unity group needs the definitions that its neighbours have.
        for other, command in self._commands.items():
            if source.parts[0] == "tests" and other.parent == path.parent:
                return [*command[:-1], str(path)]
        includes = self._root / ("opinfo" if source.parts[0] == "opinfo" else "tests")
        return [*self._template[:-1], f"-I{includes}", str(path)]

    def _write_database(self, sources: list[Path]) -> None:
        rows = [
            {
                "directory": str(self._build),
                "file": str(self._root / source),
                "arguments": [*self._command(source), f"-resource-dir={self._resource_dir}"],
            }
            for source in sources
        ]
        (self._build / "lint").mkdir(exist_ok=True)
        (self._build / "lint/compile_commands.json").write_text(json.dumps(rows))

    def _check(self, source: Path, fix: bool) -> bool:
        stamp = self._stamp(source)
        command = ["clang-tidy", "--quiet", f"-p={self._build}/lint", str(source)]
        command += ["--fix"] if fix else []
        start = time.monotonic()
        result = subprocess.run(
            command, check=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        messages = COUNT_OF_HIDDEN_WARNINGS.sub("", result.stdout)
        print(f"  {source} ({time.monotonic() - start:.0f} s)\n{messages}", end="", flush=True)
        if result.returncode != 0:
            return False
        if self._stamp(source) == stamp:  # Not edited meanwhile.
            stamp.touch()
        return True

    def _closure(self, source: Path) -> set[Path]:
        """The source, and every header of the project that it may include."""
        found: set[Path] = set()
        pending = [self._root / source]
        while pending:
            file = pending.pop()
            if file in found:
                continue
            found.add(file)
            folders = [file.parent, *(self._root / folder for folder in INCLUDE_FOLDERS)]
            for name in INCLUDE.findall(file.read_bytes()):
                candidates = (folder / name.decode() for folder in folders)
                pending += [path.resolve() for path in candidates if path.is_file()]
        return found

    def _stamp(self, source: Path) -> Path:
        """A file named by all that the verdict depends on, wherever the checkout lies."""
        configurations = {self._root / folder / ".clang-tidy" for folder in source.parents}
        inputs = self._closure(source) | configurations
        # The pins of the toolchain and of LibTorch stand for the headers of other projects.
        inputs |= {self._root / "src/pch.h", *self._root.glob("tools/environments/to*.txt")}
        command = " ".join(self._command(source))
        for location in (self._build, self._root, Path(self._template[0]).parents[1]):
            command = command.replace(str(location), "")
        digest = hashlib.sha256((self._version + command).encode())
        for file in sorted(path for path in inputs if path.exists()):
            digest.update(f"\0{os.path.relpath(file, self._root)}\0".encode())
            digest.update(file.read_bytes())
        return self._cache / digest.hexdigest()
