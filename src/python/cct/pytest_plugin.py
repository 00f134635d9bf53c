"""`pytest --cct PATTERN`. It imports nothing heavy unless that is given."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cct", "checking the operators that the tests call")
    group.addoption(
        "--cct",
        action="append",
        metavar="PATTERN",
        help="check the calls that the tests make of these operators, as in 'myops::*'. With it, "
        "--help lists cct's other options",
    )
    group.addoption(
        "--cct-max-elements",
        type=int,
        default=1 << 21,
        metavar="N",
        help="scale down a call whose tensors have more elements (default: %(default)s)",
    )


def pytest_load_initial_conftests(parser: pytest.Parser, args: list[str]) -> None:
    if any(arg.startswith("--cct") for arg in args):
        from cct._pytest_run import add_options

        add_options(parser.getgroup("cct"))


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("cct"):
        from cct._pytest_run import CheckRun

        config.pluginmanager.register(CheckRun(config))
