"""Makes torch.testing._internal importable from an ordinary PyTorch installation."""

import importlib
import importlib.util
import sys
import types
import unittest
import warnings
from typing import Any


def load(name: str) -> Any:
    """Imports torch.testing._internal.<name>."""
    warnings.simplefilter("ignore")
    # A test-only dependency of PyTorch, of which these modules need just a base class.
    if "expecttest" not in sys.modules and importlib.util.find_spec("expecttest") is None:
        stand_in = types.ModuleType("expecttest")
        vars(stand_in)["TestCase"] = unittest.TestCase
        sys.modules["expecttest"] = stand_in
    return importlib.import_module(f"torch.testing._internal.{name}")
