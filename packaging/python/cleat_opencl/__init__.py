"""Cleat, an OpenCL implementation. PyOpenCL finds it without any import or setting."""

import os
import signal
import sys


def main() -> None:
    """Become the `cleat` executable, which lies beside the driver in this folder."""
    # Python ignores these, and the programs that `cleat run` starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "cleat"), ["cleat", *sys.argv[1:]])
