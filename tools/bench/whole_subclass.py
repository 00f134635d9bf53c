"""Checks a tensor subclass: `whole_subclass.py MODULE:WRAP MODULE:UNWRAP [PATTERN]`.

With a pattern it does that twice, and prints the seconds of the second time.
"""

import importlib
import pkgutil
import sys
import time


def main() -> None:
    wrap, unwrap = map(pkgutil.resolve_name, sys.argv[1:3])
    patterns = sys.argv[3:]
    for _ in range(2 if patterns else 1):
        start = time.perf_counter()
        importlib.import_module("cct").check_subclass(
            wrap, unwrap, *patterns, raise_exception=False
        )
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
