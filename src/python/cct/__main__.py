"""The command line, in a process that has Python's kernels."""

import os
import sys

from cct._process import enter, flush_output, native, warm_up

try:
    # First, or the operators that PyTorch defines there would pass for the user's.
    if any(word.partition("=")[0] == "--import" for word in sys.argv):
        warm_up()
    status = enter(native.main, sys.argv[1:])
    flush_output()
except KeyboardInterrupt:
    status = 130
os._exit(status)
