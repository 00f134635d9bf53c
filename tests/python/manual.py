"""Follows a page of the manual as its reader would, in a folder of its own.

- A block that starts with a comment such as `# myops.py` is that file.
- A `diff` block edits the one file that has its old lines.
- A `console` block has commands after `$ `, and what they print. `...` stands for any text.
"""

import doctest
import re
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    language: str
    text: str

    @property
    def file_name(self):
        match = re.match(r"(?:#|//) (\w+\.\w+)\n", self.text)
        return match and match[1]

    @property
    def is_step(self):
        return bool(self.file_name) or self.language in ("diff", "console")


def blocks_of(page):
    return [Block(*match) for match in FENCED.findall(page.read_text())]


def apply_diff(diff, files):
    lines = diff.splitlines(keepends=True)
    old = "".join(line[1:] for line in lines if line[0] != "+")
    new = "".join(line[1:] for line in lines if line[0] != "-")
    (file,) = [file for file in files for _ in range(file.read_text().count(old))]
    file.write_text(file.read_text().replace(old, new))


def run(command, folder, environment):
    return subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def check_output(done, shown):
    story = f"$ {done.args[-1]}\n{textwrap.indent(done.stdout, '  ')}"
    assert doctest.OutputChecker().check_output(shown, done.stdout, doctest.ELLIPSIS), story
    assert (done.returncode != 0) == bool(re.search(r"\bFAIL(ED)?\b", shown)), story


def follow(page, folder, environment):
    files = []
    for block in blocks_of(page):
        if block.file_name:
            files.append(folder / block.file_name)
            files[-1].write_text(block.text)
        elif block.language == "diff":
            apply_diff(block.text, files)
        elif block.language == "console":
            before, *steps = re.split(r"^\$ ", block.text, flags=re.MULTILINE)
            assert not before, f"output with no command in {page.name}"
            for step in steps:
                command, _, shown = step.partition("\n")
                check_output(run(command, folder, environment), shown)
