"""What the build says of a wheel, beside stand-ins for PyTorch."""

import os
import subprocess
import sys
import tempfile
import unittest
import venv
from pathlib import Path

PACKAGING = Path(__file__).resolve().parents[2] / "tools/packaging"
ASK = """
import runpy, sys
provider = runpy.run_path(sys.argv[1])["Provider"]()
provider.build_state(sys.argv[2])
found = provider.dynamic_metadata({}, {})
print(found["version"].partition("+")[2], *found["dependencies"])
"""


class Metadata(unittest.TestCase):
    def python_with(self, torch):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        venv.create(scratch.name, symlinks=True)
        if torch is not None:
            (packages,) = Path(scratch.name).glob("lib/python3.??/site-packages")
            (packages / "torch.dist-info").mkdir()
            (packages / "torch.dist-info/METADATA").write_text(f"Name: torch\nVersion: {torch}\n")
        return f"{scratch.name}/bin/python"

    def ask(self, python, state="wheel", named=""):
        command = [python, "-c", ASK, PACKAGING / "wheel_metadata.py", state]
        variables = {**os.environ, "CCT_PYTHON": named}
        run = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        return (run.stderr if run.returncode else run.stdout).strip()

    def test_a_wheel_pins_its_release(self):
        for version, release in (("2.16.0+cu130", "2.16"), ("2.9.0a0+git1f0c93a", "2.9")):
            found = self.ask(self.python_with(version))
            self.assertEqual(found, f"torch{release} torch=={release}.* cloudpickle>=3")

    def test_an_sdist_needs_no_pytorch(self):
        self.assertEqual(self.ask(self.python_with(None), "sdist"), "torch>=2.8 cloudpickle>=3")

    def test_an_isolated_build_is_told_where_pytorch_is(self):
        isolated = self.python_with(None)
        self.assertIn('CCT_PYTHON="$(command -v python)" pip install .', self.ask(isolated))
        self.assertIn("torch==2.8.*", self.ask(isolated, named=self.python_with("2.8.0")))
        self.assertIn("has no PyTorch", self.ask(isolated, named=isolated))
        self.assertIn("absolute path", self.ask(isolated, named="python"))

    def test_the_builds_own_pytorch_comes_first(self):
        found = self.ask(self.python_with("2.16.0"), named=self.python_with("2.8.0"))
        self.assertIn("torch==2.16.*", found)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
