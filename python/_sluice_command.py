"""Starts the command `sluice`. This is outside the package, so that NumPy is not imported first."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and a program that it starts would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "sluice", "bin", "sluice"), sys.argv)
