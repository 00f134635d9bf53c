"""`pytest --cct [PATTERN]`. It imports nothing heavy unless that is given."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from cct._report import CheckError


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cct", "checking the operators that the tests call")
    group.addoption(
        "--cct",
        action="append",
        nargs="?",
        const="",
        metavar="PATTERN",
        help="check the calls that the tests make of the project's own operators and autograd "
        "Functions, or of the operators like 'myops::*'. With it, --help lists cct's other options",
    )
    group.addoption(
        "--cct-max-elements",
        type=int,
        default=1 << 21,
        metavar="N",
        help="scale down a call whose tensors have more elements (default: %(default)s)",
    )


def _names_tests(word: str) -> bool:
    return Path(word).exists() or Path(word.partition("::")[0]).is_file()


def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> None:
    if not any(arg.startswith("--cct") for arg in args):
        return
    from cct._library import watch_definitions
    from cct._pytest_run import add_options

    add_options(parser.getgroup("cct"))
    early_config.add_cleanup(watch_definitions().close)
    for place, word in enumerate(args[:-1]):
        if word == "--cct" and _names_tests(args[place + 1]):
            args[place] = "--cct="


@pytest.hookimpl(wrapper=True)  # type: ignore[untyped-decorator]
def pytest_runtest_makereport(call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
    """On CI the short summary would repeat the whole report."""
    report = yield
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is not None and call.excinfo and isinstance(call.excinfo.value, CheckError):
        crash.message = f"CheckError: {call.excinfo.value.report.headline}"
    return report


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("cct"):
        from cct._pytest_run import CheckRun

        config.pluginmanager.register(CheckRun(config))
