"""Checks a PyTorch operator's whole contract. See `check` and `verify`."""

# pytest imports this package in every run, so PyTorch is left until it is needed.
from cct._check import check, verify
from cct._report import CheckError, Finding, Frame, Note, Report, Result

__all__ = ["CheckError", "Finding", "Frame", "Note", "Report", "Result", "check", "verify"]
