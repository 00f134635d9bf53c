"""The command line, in a process that has Python's kernels."""

import os
import sys

from cct._process import enter, flush_output, native, settle_autograd, warm_up

try:
    if any(word.partition("=")[0] in ("--import", "--subclass") for word in sys.argv):
        # Or torch.cuda.is_available() would start the driver, which no worker could then use.
        os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")
        warm_up()
        settle_autograd()
    status = enter(native.main, sys.argv[1:])
    flush_output()
except KeyboardInterrupt:
    status = 130
os._exit(status)
