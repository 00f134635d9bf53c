"""The linter that keeps a unit's sources from changing each other's calls."""

import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/linters"))

from private_names import accidental_overloads


def source(private="", public="", namespace="cct"):
    return f"namespace {namespace} {{\nnamespace {{\n{private}\n}}  // namespace\n{public}\n}}\n"


class PrivateNames(unittest.TestCase):
    def complaints(self, first, second, header=""):
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder).resolve()
            for name, text in {"a.cpp": first, "b.cpp": second, "b.h": header}.items():
                (root / name).write_text(text)
            return accidental_overloads(root, [Path("a.cpp"), Path("b.cpp")])

    def test_two_private_functions_of_one_name_are_refused(self):
        first = source("int signs(int n) { return n; }")
        self.assertEqual(len(self.complaints(first, source("int signs(long n) { return n; }"))), 2)
        self.assertEqual(self.complaints(first, source("int ones(long n) { return n; }")), [])

    def test_a_private_function_may_not_take_calls_of_a_headers(self):
        first = source("int size(int n) { return n; }", namespace="cct::search")
        header = "namespace cct {\nint size(long n);\n}\n"
        calls = source(public="int f() { return size(1); }", namespace="cct::search")
        self.assertIn("b.h", self.complaints(first, '#include "b.h"\n' + calls, header)[0])
        member = calls.replace("size(1)", "items.size()")
        self.assertEqual(self.complaints(first, '#include "b.h"\n' + member, header), [])


if __name__ == "__main__":
    unittest.main()
