"""The command line, in a process that has Python's kernels."""

import os
import sys

from cct._process import enter, flush_output, native, settle_autograd, warm_up

try:
    if any(word.partition("=")[0] == "--import" for word in sys.argv):
        warm_up()
        settle_autograd()
    status = enter(native.main, sys.argv[1:])
    flush_output()
except KeyboardInterrupt:
    status = 130
os._exit(status)
