#!/usr/bin/env python3
"""Becomes the program of its name inside the package, without the cost of importing the package."""

import os
import signal
import sys
from importlib.util import find_spec

package = find_spec("milpc")
if package is None or package.origin is None:
    sys.exit("milpc: the Python package is missing; reinstall milpc")
# Python ignores these, and a program inherits that.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
name = os.path.basename(os.path.realpath(__file__))  # noqa: PTH119 (pathlib is slow to import)
os.execv(package.origin.removesuffix("__init__.py") + f"native/{name}", [name, *sys.argv[1:]])
