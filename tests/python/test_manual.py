"""The README and the guides work as they are written, and the manual holds together."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from manual import FENCED, ROOT, blocks_of, follow

README = ROOT / "README.md"
GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))
FINDINGS = sorted((ROOT / "docs/findings").glob("*.md"))
MANUAL = [README, *(page for page in (ROOT / "docs").rglob("*.md") if page not in FINDINGS)]


@pytest.fixture
def environment():
    return {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


def with_cct_installed(environment, home):
    """tests/package/manual installs it as the README says. Under ctest, the build will do."""
    build = environment.get("CCT_BUILD")
    if build is None:
        return environment
    cmake = Path(environment["CCT_CMAKE"])
    subprocess.run([cmake, "--install", build, "--prefix", home / ".local"], check=True)
    return {
        **environment,
        "HOME": str(home),
        "PATH": f"{cmake.parent}:{environment['PATH']}",
        "CMAKE_TOOLCHAIN_FILE": f"{build}/tests/package/toolchain.cmake",
    }


@pytest.mark.parametrize("page", [README, *GUIDES], ids=lambda page: page.stem)
def test_a_page_can_be_followed(page, environment, tmp_path):
    if any(block.file_name == "CMakeLists.txt" for block in blocks_of(page)):
        environment = with_cct_installed(environment, tmp_path / "home")
    follow(page, tmp_path, environment)


def test_no_block_goes_unrun():
    steps = [block for guide in GUIDES for block in blocks_of(guide)]
    assert [block for block in steps if not block.is_step] == []
    for block in blocks_of(README):
        is_excerpt = any(block.text in step.text for step in steps)
        is_run_by_the_package_test = block.language == "sh"
        assert block.is_step or is_excerpt or is_run_by_the_package_test, block


@pytest.mark.parametrize("shown", ["two", "one\nFAIL"])
def test_wrong_output_is_noticed(shown, environment, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```console\n$ printf 'one\\nFAIL\\n'\n{shown}\n```\n")
    with pytest.raises(AssertionError):
        follow(page, tmp_path, environment)


def prose_of(page):
    return FENCED.sub("", page.read_text())


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def test_no_link_is_broken():
    broken = []
    for page in [*MANUAL, *FINDINGS, ROOT / "CHANGELOG.md"]:
        for link in re.findall(r"\]\((?!https?:)([^) ]+)\)", prose_of(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert broken == []


def test_the_manual_stays_short():
    assert sum(len(page.read_text().split()) for page in MANUAL) <= 32_000
