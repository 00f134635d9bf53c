"""Runs clang-tidy on many sources at a time, and remembers by their content those that passed.

Each run walks all of LibTorch's headers, which takes several times as long as a file of ours does.
So the sources that a wheel compiles as one unit are joined, which also finds private names that
would clash there. They are pasted and not included, since some checks look only at the main file.
"""

import bisect
import collections
import hashlib
import itertools
import json
import os
import re
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compile_commands import CompileCommands
from includes import with_headers

COUNT_OF_HIDDEN_WARNINGS = re.compile(r"^\d+ warnings? generated\.\n", re.MULTILINE)
# It has readability-duplicate-include forget the includes so far.
BETWEEN_SOURCES = b"#undef CCT_NEXT_SOURCE\n"

Batch = list[Path]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


class ClangTidy:
    def __init__(self, root: Path, build: Path, cache: Path, all_sources: list[Path]) -> None:
        self._root = root
        self._build = build
        self._cache = cache
        self._commands = CompileCommands(root, build)
        self._version = output_of("clang-tidy", "--version")
        # The precompiled header was made with the compiler's own built-in headers.
        self._resource_dir = output_of(self._commands.compiler, "-print-resource-dir")
        batches = collections.defaultdict(list)
        for source in all_sources:
            layer = source.parts[: 2 if source.parts[0] == "src" else 1]
            batches[layer, self._commands.target(source)].append(source)
        self.batches: list[Batch] = list(batches.values())

    def covering(self, files: list[Path]) -> list[Batch]:
        """The batches that hold these sources, and one more for each header that none includes."""
        chosen = [batch for batch in self.batches if not set(files).isdisjoint(batch)]
        headers = {self._root / file for file in files if file.suffix == ".h"}
        for batch in [*chosen, *self.batches]:
            if headers and (reached := headers & with_headers(self._root, batch)):
                headers -= reached
                chosen += [] if batch in chosen else [batch]
        return chosen

    def run(self, batches: list[Batch], jobs: int, fix: bool) -> bool:
        self._cache.mkdir(parents=True, exist_ok=True)
        (self._build / "lint").mkdir(exist_ok=True)
        stale = [batch for batch in batches if not self._stamp(batch).exists()]
        stale.sort(key=len, reverse=True)  # So that no long one is left for the end.
        count = sum(map(len, stale))
        unchanged = sum(map(len, batches)) - count
        print(f"clang-tidy: {count} files in {len(stale)} runs, {unchanged} unchanged", flush=True)
        # Two processes that fix one header would apply each fix twice.
        pool = ThreadPoolExecutor(1 if fix else jobs)
        try:
            return all(list(pool.map(lambda batch: self._check(batch, fix), stale)))
        finally:
            pool.shutdown(cancel_futures=True)

    def _check(self, batch: Batch, fix: bool) -> bool:
        stamp = self._stamp(batch)
        start = time.monotonic()
        passed, messages = self._tidy_joined(batch)
        name = batch[0] if len(batch) == 1 else f"{os.path.commonpath(batch)}, {len(batch)} files"
        print(f"  {name} ({time.monotonic() - start:.0f} s)\n{messages}", end="", flush=True)
        for source in batch if fix and not passed else []:
            self._tidy(self._root / source, source, "--fix")
        if passed and self._stamp(batch) == stamp:  # Not edited meanwhile.
            stamp.touch()
        return passed

    def _tidy_joined(self, batch: Batch) -> tuple[bool, str]:
        texts = [(self._root / file).read_bytes().rstrip() + b"\n" for file in batch]
        joined = self._build / "lint" / str(batch[0]).replace("/", "-")
        joined.write_bytes(BETWEEN_SOURCES.join(texts))
        passed, messages = self._tidy(joined, batch[0])
        starts = [0, *itertools.accumulate(text.count(b"\n") + 1 for text in texts)]

        def in_its_source(place: re.Match[str]) -> str:
            line = int(place[1])
            index = min(bisect.bisect_left(starts, line), len(batch)) - 1
            return f"{batch[index]}:{line - starts[index]}"

        return passed, re.sub(re.escape(str(joined)) + r":(\d+)", in_its_source, messages)

    def _tidy(self, file: Path, like: Path, *options: str) -> tuple[bool, str]:
        arguments = [*self._commands.flags(like), f"-resource-dir={self._resource_dir}"]
        arguments += [f"-iquote{self._root / like.parent}", "-c", str(file)]
        row = {"directory": str(self._build), "file": str(file), "arguments": arguments}
        with tempfile.TemporaryDirectory() as database:
            Path(database, "compile_commands.json").write_text(json.dumps([row]))
            command = ["clang-tidy", "--quiet", f"-p={database}", *options, str(file)]
            command += [f"--config-file={self._root}/.clang-tidy"]
            result = subprocess.run(
                command, check=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
            )
        return result.returncode == 0, COUNT_OF_HIDDEN_WARNINGS.sub("", result.stdout)

    def _stamp(self, batch: Batch) -> Path:
        """A file named by all that the verdict depends on, wherever the checkout lies."""
        inputs = with_headers(self._root, batch) | {
            self._root / ".clang-tidy",
            self._root / "src/pch.h",
        }
        # The pins of the toolchain and of LibTorch stand for the headers of other projects.
        inputs |= set(self._root.glob("tools/environments/to*.txt"))
        command = " ".join(self._commands.flags(batch[0]))
        for location in (self._build, self._root, self._commands.compiler.parents[1]):
            command = command.replace(str(location), "")
        digest = hashlib.sha256((self._version + command).encode())
        for file in sorted(inputs):
            digest.update(f"\0{os.path.relpath(file, self._root)}\0".encode())
            digest.update(file.read_bytes())
        return self._cache / digest.hexdigest()
