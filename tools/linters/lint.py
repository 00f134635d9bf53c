"""Lints C++ (layers, clang-format, clang-tidy), shell (shellcheck) and Python (ruff, mypy)."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from clang_tidy import ClangTidy
from layers import upward_includes
from private_names import accidental_overloads

ROOT = Path(__file__).resolve().parents[2]


def project_files(paths: list[Path]) -> list[Path]:
    """The files under these paths that git tracks or would, relative to the root."""
    listing = subprocess.run(
        ["git", "--literal-pathspecs", "ls-files", "-z", "-co", "--exclude-standard", "--", *paths],
        cwd=ROOT,
        check=True,
        stdout=subprocess.PIPE,
        text=True,
    )
    names = {Path(name) for name in listing.stdout.split("\0") if name}
    return sorted(name for name in names if (ROOT / name).is_file())


def is_shell(path: Path) -> bool:
    if path.suffix:
        return path.suffix == ".sh"
    with path.open("rb") as file:
        first_line = file.readline(100)
    return first_line.startswith(b"#!") and first_line.rstrip().endswith(b"sh")


def run(command: list[str], files: list[Path]) -> bool:
    if not files:
        return True
    print(f"{' '.join(command)}: {len(files)} files", flush=True)
    return subprocess.run([*command, *files], check=False).returncode == 0


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/lint", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders (default: all)")
    parser.add_argument("--fix", action="store_true", help="apply the fixes that linters offer")
    parser.add_argument("--no-tidy", action="store_true", help="leave out clang-tidy, the slow one")
    parser.add_argument("--jobs", type=int, default=1, help="clang-tidy processes")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    for path in options.paths:
        if not path.exists() or not path.resolve().is_relative_to(ROOT):
            parser.error(f"{path} is not a file or folder of this checkout")
    return options


def main() -> int:
    options = parse_arguments()
    files = project_files([path.resolve() for path in options.paths])
    os.chdir(ROOT)
    cpp = [file for file in files if file.suffix in (".cpp", ".h")]
    python = [file for file in files if file.suffix in (".py", ".pyi")]

    complaints = [complaint for file in cpp for complaint in upward_includes(file)]
    print(*complaints, f"layers: {len(cpp)} files", sep="\n", flush=True)
    passed = {"layers": not complaints}
    sources = [file for file in project_files([]) if file.suffix == ".cpp"]
    tidy = ClangTidy(ROOT, options.build, options.cache, sources)
    units = tidy.covering(cpp)
    complaints = [complaint for unit in units for complaint in accidental_overloads(ROOT, unit)]
    print(*complaints, f"private names: {len(units)} units", sep="\n", flush=True)
    passed["private names"] = not complaints
    if units and not options.no_tidy:
        passed["clang-tidy"] = tidy.run(units, options.jobs, options.fix)
    commands = [
        (["clang-format", *(["-i"] if options.fix else ["--dry-run", "--Werror"])], cpp),
        (["shellcheck", "--external-sources"], [file for file in files if is_shell(file)]),
        (["ruff", "check", "--quiet", *(["--fix"] if options.fix else [])], python),
        (["ruff", "format", "--quiet", *([] if options.fix else ["--diff"])], python),
        (["mypy"], [file for file in python if file.parts[0] != "tests"]),
    ]
    for command, arguments in commands:
        passed[command[0]] = run(command, arguments) and passed.get(command[0], True)

    failed = [linter for linter, ok in passed.items() if not ok]
    print(f"lint: {', '.join(failed)} failed" if failed else "lint: clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
