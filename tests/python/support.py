import subprocess
import sys

import torch


def matrix():
    torch.manual_seed(0)
    return torch.randn(3, 4, requires_grad=True)


def findings(report, check=None):
    results = [result for result in report.results if check in (None, result.check)]
    return [finding for result in results for finding in result.findings]


def python(*words, cwd=None):
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
