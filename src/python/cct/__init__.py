"""Checks a PyTorch operator's whole contract. See `check`, `verify` and `check_subclass`."""

# pytest imports this package in every run, so PyTorch is left until it is needed.
from cct._check import check, check_subclass, verify
from cct._report import CheckError, Finding, Frame, Note, Report, Result

__all__ = [
    "CheckError",
    "Finding",
    "Frame",
    "Note",
    "Report",
    "Result",
    "check",
    "check_subclass",
    "verify",
]
